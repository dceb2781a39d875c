"""One supervisor per repository. The kernel holds the lock, so it cannot outlive its process."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from supervisor.errors import SuperviseError

_PATIENCE = 0.5  # seconds; `holder` takes the lock for an instant
#: Who holds the lock until a run has its id.
STARTING = "a run that is starting"


class Busy(SuperviseError):
    pass


class Lock:
    def __init__(self, descriptor: int) -> None:
        #: A process that inherits it holds the lock too.
        self.descriptor = descriptor

    def sign(self, name: str) -> None:
        """Tells others who holds it."""
        os.ftruncate(self.descriptor, 0)
        os.pwrite(self.descriptor, f"{name} (process {os.getpid()})".encode(), 0)


@contextlib.contextmanager
def locked(folder: Path, name: str, inherited: int | None = None, waits: bool = True) -> Iterator[Lock]:
    """`inherited` is the descriptor of a lock that the parent process took."""
    folder.mkdir(exist_ok=True)
    descriptor = os.dup(inherited) if inherited else os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + _PATIENCE * waits
        while not _take(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                message = f"{_name(descriptor)} is at work in this repository"
                raise Busy(message, "wait for it or stop it; `supervise status` shows what it is doing")
            time.sleep(0.02)
        lock = Lock(descriptor)
        lock.sign(name)
        yield lock
    finally:
        os.close(descriptor)


def holder(folder: Path) -> str | None:
    """Who holds the lock now."""
    try:
        descriptor = os.open(folder / "lock", os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        return None if _take(descriptor, fcntl.LOCK_SH) else _name(descriptor)
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _name(descriptor: int) -> str:
    return os.pread(descriptor, 200, 0).decode(errors="replace") or "another supervise"
