"""The request to stop, as it travels from a signal handler to every thread."""

import contextlib
import queue
import signal
import threading
from collections.abc import Callable, Iterator


class Stopper:
    def __init__(self) -> None:
        self.requested = False
        self._callbacks: list[Callable[[], None]] = []
        self._wake: queue.SimpleQueue[bool] = queue.SimpleQueue()
        threading.Thread(target=self._relay, daemon=True).start()

    def request(self) -> None:
        """Safe in a signal handler: it takes no lock that the interrupted code may hold."""
        self.requested = True
        self._wake.put(True)

    def on_request(self, callback: Callable[[], None]) -> None:
        """`callback` runs in another thread, and perhaps more than once."""
        self._callbacks.append(callback)
        if self.requested:
            self._wake.put(True)

    @contextlib.contextmanager
    def calling(self, callback: Callable[[], None]) -> Iterator[None]:
        """As `on_request`, for a while. A stopper outlives a run, and must not keep its parts in memory."""
        self.on_request(callback)
        try:
            yield
        finally:
            self._callbacks.remove(callback)

    def close(self) -> None:
        """Ends the thread that relays the request."""
        self._wake.put(False)

    def _relay(self) -> None:
        while self._wake.get():
            for callback in self._callbacks.copy():
                callback()


def stop_on_any_signal() -> Stopper:
    """For a command that has nothing to say about it. Call it from the main thread."""
    stopper = Stopper()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopper.request())
    return stopper
