"""Free TCP ports, no two alike at a time."""

import contextlib
import socket
import threading
from collections.abc import Iterator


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
