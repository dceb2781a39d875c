"""Stopping whichever command a piece of work is running, from another thread."""

import threading

from supervisor.errors import Interrupted
from supervisor.processes.protocol import Process


class StopSwitch:
    def __init__(self) -> None:
        self.stopped = False
        self._lock = threading.RLock()
        self._process: Process | None = None

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._process:
                self._process.stop()

    def check(self) -> None:
        if self.stopped:
            raise Interrupted

    def watch(self, process: Process | None) -> None:
        """This is what there is to stop now."""
        with self._lock:
            self._process = process
            if self.stopped and process:
                process.stop()
