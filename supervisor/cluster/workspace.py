"""A workspace on a worker, as the supervisor uses it."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from supervisor.cluster.member import Call, Member
from supervisor.cluster.members import Claim, Members
from supervisor.cluster.messages import News, Order, Scratch
from supervisor.git.command import Git
from supervisor.git.entries import diff_trees
from supervisor.git.packs import CHUNK_BYTES, unpack
from supervisor.processes.protocol import Command, Exit, Process
from supervisor.processes.tree import LoggedProcess, Sink
from supervisor.workspaces.protocol import Changes, WorkerLost


class RemoteWorkspace:
    """Any use but `release` and `vacate` may raise WorkerLost. `claim` has its slot, if it needs one."""

    def __init__(self, members: Members, claim: Claim, name: str, root: str, git: Git) -> None:
        assert claim.member
        self.root, self.worker, self._member = Path(root), claim.member.name, claim.member
        self._members, self._claim, self._name, self._git = members, claim, name, git
        self._tree: _RemoteTree | None = None
        self._is_given_up = False

    @property
    def question(self) -> bytes | None:
        """What `supervise ask` recorded in the last command."""
        return self._tree.question if self._tree else None

    @property
    def is_in_doubt(self) -> bool:
        """Whether a check here may have tested another's tree, through its server."""
        return self._claim.met_other_work and self._members.keeps_commits_apart

    def start(self, command: Command, folder: Path | None = None) -> Process:
        """The command gets the worker's environment, no input, and a copy of the files in `folder`."""
        files = {it.name: it.read_bytes() for it in (folder.iterdir() if folder else ()) if it.is_file()}
        scratch = Scratch(str(folder), files) if folder else None
        process = LoggedProcess(command)
        try:
            self._await_stop()
            order = Order(
                list(command.argv), dict(command.env), len(process.sinks), scratch, self._claim.is_check
            )
            self._member.call("start", self._name, order)
        except BaseException:
            process.close()
            raise
        process.tree = self._tree = _RemoteTree(
            self._member, self._name, process.sinks, partial(self._members.saw_port, self._claim)
        )
        return process

    def collect(self) -> Changes:
        return self.fetch()[1]

    def fetch(self) -> tuple[str, Changes]:
        """A commit of its files, and its changes. Which paths have changed is worked out here."""
        commit, changes, chunk = self._member.call("collect", self._name)
        if chunk:
            unpack(self._git, self._chunks(chunk), strict=True)
        return commit, replace(changes, entries=diff_trees(self._git, self._claim.commit, commit))

    def release(self) -> None:
        self._give_up("release")

    def vacate(self) -> None:
        """Frees its slot, but leaves the work on the worker. After `release` it does nothing."""
        self._give_up("vacate")

    def _give_up(self, method: str) -> None:
        if not self._is_given_up:
            self._is_given_up = True
            try:
                with contextlib.suppress(WorkerLost):
                    self._await_stop()
                    self._member.call(method, self._name)
            finally:
                self._members.give_back(self._claim)

    def _await_stop(self) -> None:
        """So that no call for the last command is still on its way."""
        if self._tree:
            self._tree.settle()

    def _chunks(self, chunk: bytes) -> Iterator[bytes]:
        yield chunk
        while len(chunk) == CHUNK_BYTES:
            yield (chunk := self._member.call("download", self._name))


class _RemoteTree:
    def __init__(
        self, member: Member, name: str, sinks: Sequence[Sink], saw_port: Callable[[int], None]
    ) -> None:
        self._member, self._name, self._sinks, self._saw_port = member, name, sinks, saw_port
        self._started = time.time()
        self._exit: Exit | None = None
        self._asking: Call | None = None
        self._stopping: Call | None = None
        self.is_over = False
        self.question: bytes | None = None

    def wait(self, seconds: float | None = None) -> Exit | None:
        deadline = None if seconds is None else time.monotonic() + seconds
        while not self._exit:
            call = self._asking = self._asking or self._member.begin("news", self._name)
            if not self._member.is_answered(call, deadline and max(0.0, deadline - time.monotonic())):
                return None
            self._asking = None
            try:
                news: News = self._member.answer(call)
            except Exception:
                self.is_over = True
                raise
            for stream, data in news.output:
                self._sinks[stream](data)
            if news.port:
                self._saw_port(news.port)
            if news.exit:  # the worker's clock may be another
                self._exit = replace(news.exit, started=self._started, ended=time.time())
            self.is_over, self.question = bool(news.exit), news.question
        return self._exit

    def stop(self) -> None:
        if not (self.is_over or self._stopping):
            self._stopping = self._member.begin("stop", self._name)

    def settle(self) -> None:
        self.stop()
        for call in filter(None, (self._stopping, self._asking)):
            self._member.is_answered(call, None)
