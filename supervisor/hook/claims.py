"""Which sub-agent holds which owner: one file, changed under a lock and replaced whole."""

import fcntl
import json
import os
import time

#: A claim lapses after this long without a tool call, since a killed process reports no stop.
LEASE_SECONDS = 30 * 60

#: "session agent" -> (working tree, owner, time of the last call)
_Table = dict[str, tuple[str, str, float]]


class Claims:
    """The claims, as one sub-agent sees them."""

    def __init__(self, folder: str, session: str, agent: str) -> None:
        self._folder = folder
        self._file = os.path.join(folder, "claims.json")
        self._session = f"{session} "
        self._me = self._session + agent

    def held(self) -> str | None:
        mine = self._read().get(self._me)
        return mine[1] if mine else None

    def take(self, root: str, owner: str) -> str | None:
        """Claims `owner`, and returns the owner that is held afterwards.

        An earlier claim stands. None if another sub-agent has `owner`.
        """
        with open(self._lock_path(), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            table = self._read()
            if self._me in table and table[self._me][1] != owner:
                return table[self._me][1]
            if any(claim[:2] == (root, owner) for agent, claim in table.items() if agent != self._me):
                return None
            self._write(table | {self._me: (root, owner, time.time())})
            return owner

    def renew(self) -> None:
        if mine := self._read().get(self._me):
            self.take(*mine[:2])

    def release(self) -> None:
        self._drop([self._me])

    def release_session(self) -> None:
        self._drop([agent for agent in self._read() if agent.startswith(self._session)])

    def _drop(self, agents: list[str]) -> None:
        if not os.path.exists(self._file):
            return
        with open(self._lock_path(), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._write({agent: claim for agent, claim in self._read().items() if agent not in agents})

    def _lock_path(self) -> str:
        os.makedirs(self._folder, exist_ok=True)
        return os.path.join(self._folder, "claims.lock")

    def _read(self) -> _Table:
        try:
            with open(self._file, "rb") as file:
                table = json.load(file)
        except (FileNotFoundError, ValueError):  # only a machine's crash tears it, and that ends every agent
            return {}
        now = time.time()
        return {
            agent: (root, owner, seen)
            for agent, (root, owner, seen) in table.items()
            if abs(now - seen) < LEASE_SECONDS
        }

    def _write(self, table: _Table) -> None:
        with open(self._file + ".new", "w") as file:
            json.dump(table, file)
        os.replace(self._file + ".new", self._file)
