"""A warden's watch over its running command, until all that the command started is dead."""

import contextlib
import os
import resource
import select
import signal
import socket
import sys
import time

_STOP_GRACE = 3.0
_STRAGGLER_GRACE = 0.5
_SAMPLE_EVERY = 0.5


def _descendants() -> dict[int, int]:
    """The resident bytes of each process below this one, from Linux's /proc."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in os.listdir("/proc"):
        if name.isdigit():
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                children.setdefault(int(fields[1]), []).append((int(name), int(fields[21])))
    found, pending = {}, [os.getpid()]
    while pending:
        for pid, pages in children.pop(pending.pop(), ()):
            found[pid] = pages * resource.getpagesize()
            pending.append(pid)
    return found


class Watch:
    """The watch of a warden that adopts orphans, so that every process of the command stays below it."""

    leader: int

    def __init__(self, is_init: bool = False) -> None:
        self.is_init = is_init
        self.status: int | None = None
        self.peak = 0
        #: The longest that the warden may sleep.
        self.pause = _SAMPLE_EVERY

    def signal(self, number: int) -> None:
        # For the init of a PID namespace, -1 is just that namespace.
        for pid in [-1] if self.is_init else _descendants():
            with contextlib.suppress(OSError):
                os.kill(pid, number)

    def resident_bytes(self) -> int:
        return sum(_descendants().values())

    def is_alive(self) -> bool:
        try:
            while (child := os.wait4(-1, os.WNOHANG))[0]:
                self.peak = max(self.peak, child[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024))
                if child[0] == self.leader:
                    self.status = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True

    def close(self) -> None:
        pass

    def run(self, control: socket.socket, wakeup: int) -> None:
        sources = [control.fileno(), wakeup]
        kill_at: float | None = None
        sample_at = time.monotonic() + _SAMPLE_EVERY
        stop = False
        while self.is_alive():
            now = time.monotonic()
            if kill_at is None and (stop or self.status is not None):
                kill_at = now + (_STOP_GRACE if stop else _STRAGGLER_GRACE)
                self.signal(signal.SIGTERM)
                self.signal(signal.SIGCONT)
            elif kill_at is not None and now >= kill_at:
                self.signal(signal.SIGKILL)
                if self.status is not None and now > kill_at + 10:
                    return  # it belongs to another user, or hangs in the kernel
            if now >= sample_at:
                self.peak = max(self.peak, self.resident_bytes())
                sample_at = now + max(_SAMPLE_EVERY, 100 * (time.monotonic() - now))
            for source in select.select(sources, [], [], self.pause if kill_at is None else 0.02)[0]:
                try:
                    data = os.read(source, 4096)
                except OSError:
                    data = b""
                if source == wakeup:
                    stop = stop or any(number != signal.SIGCHLD for number in data)
                elif data:
                    stop = True
                else:
                    sources.remove(source)
                    kill_at = time.monotonic()
