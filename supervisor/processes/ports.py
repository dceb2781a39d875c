"""TCP ports: free ones, no two alike at a time, and those in use."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

_LISTENING = "0A"
_BETWEEN_LOOKS = 0.2  # seconds


class Ports:
    def __init__(self) -> None:
        self._lent: set[int] = set()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lend(self) -> Iterator[int]:
        with self._lock:
            while (port := _free_port()) in self._lent:
                pass
            self._lent.add(port)
        try:
            yield port
        finally:
            self._lent.discard(port)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class PortWatch:
    """Any fixed port on this machine counts, since a container's belongs to no process of ours."""

    def __init__(self) -> None:
        self._before, self._next_look = set[int](), 0.0
        self.opened()

    def opened(self, at_once: bool = False) -> int | None:
        """One that has opened since the last look. Ask often: it looks at most five times a second."""
        if not at_once and time.monotonic() < self._next_look:
            return None
        began, before = time.thread_time(), self._before
        self._before = _fixed_ports_in_use()
        # The kernel's table grows with the machine's memory. Reading it may take a twentieth of a core.
        self._next_look = time.monotonic() + max(_BETWEEN_LOOKS, 20 * (time.thread_time() - began))
        return min(self._before - before, default=None)


def _fixed_ports_in_use() -> set[int]:
    """The ports with a listener, but for those that the kernel hands out. Only Linux says so."""
    found: set[int] = set()
    with contextlib.suppress(OSError, ValueError):
        lowest, highest = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
        for table in ("tcp", "tcp6"):
            rows = (line.split() for line in Path("/proc/net", table).read_text().splitlines()[1:])
            ports = (int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING)
            found.update(port for port in ports if not lowest <= port <= highest)
    return found
