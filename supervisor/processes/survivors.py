"""Finding processes that slipped their warden, by a variable that they inherit."""

import contextlib
import hashlib
import os
import sys
import time

VARIABLE = "SUPERVISE_TREE"


def family(marker: str) -> str:
    """How the variable starts for every command of a launcher with this marker."""
    return hashlib.sha256(os.fsencode(marker)).hexdigest()[:16] + "/"


def reap(marker: str) -> int:
    """Kills what earlier launchers with this marker left, and counts it. None of them may be live."""
    return kill_marked(family(marker))


def _any_marked(prefix: str) -> bool:
    mark = f"{VARIABLE}={prefix}".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            if mark in file.read():
                return True
    return False


def kill_marked(prefix: str) -> int:
    if sys.platform == "linux" and not _any_marked(prefix):
        return 0
    import psutil  # slow to import, and most runs never get here

    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    killed: set[int] = set()
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        found = False
        for pid in set(psutil.pids()) - ours:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(VARIABLE, "").startswith(prefix):
                    process.kill()
                    killed.add(pid)
                    found = True
        if not found:
            break
        time.sleep(0.01)
    return len(killed)
