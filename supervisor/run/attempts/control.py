"""How `stop` and `send` reach an attempt that is under way."""

import threading
from collections.abc import Callable

from boundary.verdict import Scope
from supervisor.errors import Interrupted
from supervisor.journal.records import Message
from supervisor.processes.protocol import Process
from supervisor.run.machine.events import Steer

Listener = Callable[[Message, Scope | None], None]


class Control:
    """The loop steers, and the attempt's thread listens."""

    def __init__(self) -> None:
        self.stopped = False
        #: The task's scope, as it was when the last message came.
        self.scope: Scope | None = None
        self._lock = threading.Lock()
        self._process: Process | None = None
        self._listener: Listener | None = None
        self._waiting: list[Message] = []

    def steer(self, order: Steer) -> None:
        with self._lock:
            self.stopped, self.scope = self.stopped or order.stop, order.scope or self.scope
            if self.stopped and self._process:
                self._process.stop()
            elif order.message and not self.stopped:
                self._waiting.append(order.message)
                self._pass_on()

    def check(self) -> None:
        if self.stopped:
            raise Interrupted

    def watch(self, process: Process | None) -> None:
        """This is what there is to stop now."""
        with self._lock:
            self._process = process
            if self.stopped and process:
                process.stop()

    def listen(self, listener: Listener | None) -> None:
        with self._lock:
            self._listener = listener
            self._pass_on()

    def _pass_on(self) -> None:
        while self._listener and self._waiting:
            self._listener(self._waiting.pop(0), self.scope)
