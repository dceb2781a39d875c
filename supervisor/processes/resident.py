"""A program that stays between tasks: telling it from what it spawned, and holding it still."""

import contextlib
import signal
import time

import psutil

from supervisor.processes.fork_server import WARDEN
from supervisor.processes.lineage import Lineage, is_running, resident_bytes, send
from supervisor.processes.marks import record_path

_PATIENCE = 3.0
_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Resident:
    """The program is whatever runs under `mark` now, wrappers included. Later processes are its spawn."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._wardens: set[psutil.Process] = set()
        self._wardens = {warden for process in self._members() if (warden := _warden_above(process))}
        self._own = self._members()

    def freeze(self) -> bool:
        """Pauses the program and kills its spawn. False if either could not be made sure of."""
        send(self._own, signal.SIGSTOP)
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            still = [_is_still(process) for process in self._own if is_running(process)]
            if not (spawn := self._members() - self._own) and all(still):
                return bool(still)
            send(spawn, signal.SIGKILL)
            time.sleep(0.005)
        return False

    def thaw(self) -> None:
        send(self._own, signal.SIGCONT)

    def kill(self) -> None:
        send(self._own, signal.SIGKILL)

    def rss_bytes(self) -> int:
        return resident_bytes(self._own)

    def _members(self) -> set[psutil.Process]:
        lineage, record = Lineage(self._mark), record_path(self._mark)
        for warden in self._wardens:
            lineage.add_warden(warden)
        if self._wardens and not record.exists():  # the warden adopts orphans, so all lie below it
            lineage.look()
        else:
            lineage.recall(str(record), is_recent=True)
            lineage.search()
        return set(filter(is_running, lineage.members))


def _warden_above(process: psutil.Process) -> psutil.Process | None:
    """The process's parent, if that is a warden.

    An orphan's parent may be an init, whose other children are none of ours.
    """
    with contextlib.suppress(psutil.Error):
        if (parent := process.parent()) and str(WARDEN) in parent.cmdline():
            return parent
    return None


def _is_still(process: psutil.Process) -> bool:
    try:
        return process.status() in _STILL
    except psutil.Error:
        return False
