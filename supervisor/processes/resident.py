"""A program that stays between tasks: telling it from what it spawned, and holding it still."""

import contextlib
import signal
import sys
import time

import psutil

from supervisor.processes.launcher import WARDEN

#: Set by the caller, to a value that no other command has.
VARIABLE = "SUPERVISE_WORKER"
_PATIENCE = 3.0
_DEAD = (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Resident:
    """The program is whatever runs under `mark` now, wrappers included. Later processes are its spawn."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        marked = self._marked()
        parents: set[psutil.Process | None] = set()
        for process in marked:
            with contextlib.suppress(psutil.Error):
                parents.add(process.parent())
        # On Linux the warden adopts orphans, so even those that drop the mark stay below it.
        wardens = {parent for parent in parents - marked if parent and _is_warden(parent)}
        self._roots = wardens | marked
        self._own = marked | self._members()

    def freeze(self) -> bool:
        """Pauses the program and kills its spawn. False if either could not be made sure of."""
        _send(self._own, signal.SIGSTOP)
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            states = {_state(process) for process in self._own}.difference(_DEAD)
            if not (spawn := self._members() - self._own) and states.issubset(_STILL):
                return bool(states)
            _send(spawn, signal.SIGKILL)
            time.sleep(0.005)
        return False

    def thaw(self) -> None:
        _send(self._own, signal.SIGCONT)

    def kill(self) -> None:
        _send(self._own, signal.SIGKILL)

    def rss_bytes(self) -> int:
        total = 0
        for process in self._own:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def _members(self) -> set[psutil.Process]:
        found = set() if sys.platform == "linux" else self._marked()
        for root in self._roots:
            with contextlib.suppress(psutil.Error):
                found.update(root.children(recursive=True))
        return {process for process in found if _state(process) not in _DEAD}

    def _marked(self) -> set[psutil.Process]:
        found = set()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(VARIABLE) == self._mark:
                    found.add(process)
        return found


def _is_warden(process: psutil.Process) -> bool:
    """An orphan's parent may be an init, whose other children are none of ours."""
    try:
        return str(WARDEN) in process.cmdline()
    except psutil.Error:
        return False


def _state(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.Error:
        return psutil.STATUS_DEAD


def _send(processes: set[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
