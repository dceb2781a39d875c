"""Ending processes that have lost their warden, by its record and by a variable that they inherit."""

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from supervisor.processes.marks import VARIABLE, family, record_path
from supervisor.processes.system import is_linux


def reap(marker: str) -> int:
    """Kills what earlier launchers with this marker left, and counts it. None of them may be live."""
    start = record_path(family(marker))
    return _kill(family(marker), list(start.parent.glob(f"{start.name}*")), is_recent=False)


def kill_abandoned(mark: str) -> None:
    """Kills the processes of a command whose warden has just died."""
    record = record_path(mark)
    _kill(mark, [record, Path(f"{record}.new")] if record.exists() else [], is_recent=True)


def _any_marked(prefix: str) -> bool:
    mark = f"{VARIABLE}={prefix}".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            if mark in file.read():
                return True
    return False


def _kill(prefix: str, records: Sequence[Path], is_recent: bool) -> int:
    if is_linux() and not records and not _any_marked(prefix):
        return 0
    from supervisor.processes.lineage import Lineage, send  # psutil is slow to import

    lineage = Lineage(prefix)
    for record in records:
        lineage.recall(str(record), is_recent)
    killed: set[int] = set()
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        lineage.search()
        if not lineage.members:
            break
        send(lineage.members, signal.SIGKILL)
        killed.update(process.pid for process in lineage.members)
        time.sleep(0.01)
    for record in records:
        with contextlib.suppress(OSError):
            record.unlink()
    return len(killed)
