"""How `stop` and `send` reach an attempt that is under way."""

from collections.abc import Callable

from boundary.verdict import Scope
from supervisor.journal.records import Message
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.machine.events import Steer

Listener = Callable[[Message, Scope | None], None]


class Control(StopSwitch):
    """The loop steers, and the attempt's thread listens."""

    def __init__(self) -> None:
        super().__init__()
        #: The task's scope, as it was when the last message came.
        self.scope: Scope | None = None
        self._listener: Listener | None = None
        self._waiting: list[Message] = []

    def steer(self, order: Steer) -> None:
        with self._lock:
            self.scope = order.scope or self.scope
            if order.stop:
                self.stop()
            elif order.message and not self.stopped:
                self._waiting.append(order.message)
                self._pass_on()

    def listen(self, listener: Listener | None) -> None:
        with self._lock:
            self._listener = listener
            self._pass_on()

    def _pass_on(self) -> None:
        while self._listener and self._waiting:
            self._listener(self._waiting.pop(0), self.scope)
