"""Knowing a command's processes on a system that forgets where an orphan came from.

A process belongs to a command if its parent does, or the leader of its session. That shows only while they
live, so a warden looks often. It keeps what it knows in a record, for whoever must go on after it.

So a process slips through if its whole line of parents left our sessions and ended between two looks, it
hides its environment, and it works outside a `copy` workspace.
"""

import contextlib
import functools
import json
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import psutil

from supervisor.processes import system
from supervisor.processes.marks import VARIABLE
from supervisor.processes.plain import run_plain

_GONE = (psutil.Error, OSError)
_MOST_LISTINGS = 5


def environment_of(process: psutil.Process) -> Mapping[str, str]:
    """A process's variables, or none where the system will not tell."""
    with contextlib.suppress(*_GONE):
        if not (system.is_portable() and system.macos_hides_environment(process.exe())):
            return process.environ()
    return {}


def is_running(process: psutil.Process) -> bool:
    """Whether a process lives: it is no zombie, and its id has not gone to another."""
    try:
        return process.is_running() and process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except _GONE:
        return False


def send(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(*_GONE):
            process.send_signal(number)  # psutil first makes sure that the id is still this process's


def resident_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(*_GONE):
            total += process.memory_info().rss
    return total


def _processes(pids: Iterable[int]) -> list[psutil.Process]:
    found = []
    for pid in sorted(pids):
        with contextlib.suppress(*_GONE):
            found.append(psutil.Process(pid))
    return found


class Lineage:
    """The processes of the commands whose mark starts with `mark`."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        #: Each known process with its session, or with its own id if that session is not ours alone.
        self._sessions: dict[psutil.Process, int] = {}
        self._wardens: set[psutil.Process] = set()
        #: Sessions from a record, which the next look searches.
        self._recalled: set[int] = set()
        #: Workspaces in which nobody else works.
        self._folders: list[str] = []
        self._listed: set[int] = set()
        self._older: set[int] = set()
        self._saved = ""

    @property
    def members(self) -> list[psutil.Process]:
        """The processes that ran at the last look, parents first."""
        return [process for process in self._sessions if process not in self._wardens]

    def add_warden(self, warden: psutil.Process) -> None:
        """Counts all that lies below this warden as members, though it is none itself."""
        self._wardens.add(warden)
        self._sessions[warden] = warden.pid

    def begin(self, folder: str | None) -> None:
        """Starts following from the calling warden, before it starts its command in `folder`."""
        self.add_warden(psutil.Process())
        self._folders = [os.path.realpath(folder)] if folder else []
        self._listed = set(psutil.pids())
        self._older = set(self._listed)

    def look(self) -> None:
        """Drops the dead, and takes in what has been born to a member. Only new processes are read."""
        # The dead count once more, since they may have forked after the last look.
        ties = self._recalled | {process.pid for process in self._sessions} | set(self._sessions.values())
        self._recalled = set()
        for process, session in list(self._sessions.items()):
            if not is_running(process):
                del self._sessions[process]
            elif session != process.pid and _session_of(process) == process.pid:
                self._sessions[process] = process.pid
        for _ in range(_MOST_LISTINGS):  # one that ends while we read may leave a child that is not listed
            pids = set(psutil.pids())
            new = pids - self._listed - {process.pid for process in self._sessions}
            self._listed = pids
            self._older &= pids
            if not new:
                break
            self._take_in(_processes(new), ties)

    def search(self) -> None:
        """A look that also finds those whose forebears came and went unseen. It reads every environment."""
        self.look()
        spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
        known = {process.pid for process in self._sessions}
        others = _processes(self._listed - self._older - known - spared)
        if strays := [process for process in others if self._is_stray(process) and is_running(process)]:
            self._sessions |= {process: process.pid for process in strays}
            rest = [process for process in others if process not in self._sessions]
            self._take_in(rest, {process.pid for process in strays})

    def save(self, record: str) -> None:
        """Writes the members to a file. A full disk costs the record, not the command."""
        rows = [[p.pid, hash(p), session, p in self._wardens] for p, session in self._sessions.items()]
        text = json.dumps({"processes": rows, "folders": self._folders})
        if text != self._saved:
            draft = f"{record}.new"
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                    file.write(text)
                os.replace(draft, record)
                self._saved = text
            except OSError:
                with contextlib.suppress(OSError):
                    os.unlink(draft)

    def recall(self, record: str, is_recent: bool) -> None:
        """Takes in a warden's record. In an old one, a session's id may have gone to a stranger since."""
        try:
            with open(os.open(record, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
                if os.fstat(file.fileno()).st_uid != os.geteuid():
                    return
                saved = json.load(file)
        except (OSError, ValueError):
            return
        self._folders += saved["folders"]
        for pid, identity, session, is_warden in saved["processes"]:
            if is_recent:
                self._recalled |= {pid, session}
            for process in _processes([pid]):
                # psutil hashes the id with a start time that no change of the clock moves.
                if hash(process) == identity:
                    self._sessions[process] = session if _session_of(process) == session else pid
                    self._wardens.update([process] if is_warden else [])

    def _take_in(self, processes: Iterable[psutil.Process], ties: set[int]) -> None:
        """Adds those whose parent or session is among `ties`, which grows with them."""
        pending = {}
        for process in processes:
            if process.pid in ties and is_running(process):
                ties.remove(process.pid)  # the id has been reused
            with contextlib.suppress(*_GONE):
                pending[process] = process.ppid(), _session_of(process)
        while related := [process for process, links in pending.items() if ties.intersection(links)]:
            ties.update(process.pid for process in related)
            for process in related:
                _, session = pending.pop(process)
                self._sessions[process] = session if session in ties else process.pid

    def _is_stray(self, process: psutil.Process) -> bool:
        environment = environment_of(process)
        if VARIABLE in environment:
            return environment[VARIABLE].startswith(self._mark)
        # Any program of the user's that shows its environment has a HOME in it.
        if "HOME" in environment or not self._folders:
            return False
        try:
            place = process.cwd() + "/"
            return any(place.startswith(folder + "/") for folder in self._folders) and _is_daemon(process)
        except _GONE:
            return False


def _session_of(process: psutil.Process) -> int:
    """A process's session, or its own id if the system will not tell, as macOS will not of a zombie."""
    try:
        return os.getsid(process.pid)
    except OSError:
        return process.pid


def _is_daemon(process: psutil.Process) -> bool:
    """Whether it has lost its parent, and no other process, such as the user's shell, leads its session."""
    session = _session_of(process)
    is_led = session != process.pid and any(map(is_running, _processes([session])))
    return not is_led and process.ppid() == _parent_of_orphans()


@functools.cache
def _parent_of_orphans() -> int:
    if sys.platform != "linux":
        return 1
    # Any process above us may be a subreaper, and only an orphan of our own shows which.
    answer = run_plain(["/bin/sh", "-c", "sleep 9 >&- 2>&- & echo $!"], Path("/"), {"PATH": os.defpath})
    if not answer.stdout:
        return 1
    orphan = psutil.Process(int(answer.stdout))
    parent = orphan.ppid()
    orphan.kill()
    return parent
