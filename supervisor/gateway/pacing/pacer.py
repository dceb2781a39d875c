"""The asyncio shell around the governor. Used only from the event loop."""

import asyncio
import math
import time
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from supervisor.gateway.pacing.flight import Flight
from supervisor.gateway.pacing.governor import Governor
from supervisor.gateway.pacing.headers import read_limits
from supervisor.gateway.pacing.turns import Turns


class Ticket:
    """The permission to send one try."""

    def __init__(self, governor: Governor, flight: Flight, changed: Callable[[], None]) -> None:
        self._governor, self._flight, self._changed = governor, flight, changed

    def answered(
        self, status: int | None, headers: Mapping[str, str], retry_after: float | None = None
    ) -> None:
        """Tells the pacer how the provider answered.

        `status` is None for a connection error. Header names are lower case.
        """
        readings = read_limits(headers, time.time())
        self._governor.answered(self._flight, time.monotonic(), status, readings, retry_after)
        self._changed()

    def finished(self, tokens: int | None) -> None:
        """Tells the pacer that the try is over. It must be called however the try ended."""
        self._governor.finished(self._flight, tokens)
        self._changed()


class _Held(NamedTuple):
    tokens: int
    ticket: asyncio.Future[Ticket]


class Pacer:
    """Paces the requests of one upstream, credential and model."""

    def __init__(self) -> None:
        self._governor = Governor()
        self._turns: Turns[_Held] = Turns()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return len(self._turns)

    def expected_wait(self) -> float:
        """Seconds until the shared cool-down ends."""
        return max(0.0, self._governor.cool_until - time.monotonic())

    async def acquire(self, lane: Hashable, tokens: int, retry: bool = False) -> Ticket:
        """Waits for a ticket. Returns without yielding while there is no sign of a limit."""
        held = _Held(tokens, asyncio.get_running_loop().create_future())
        self._turns.add(lane, held, retry)
        self._release()
        try:
            return await held.ticket
        except asyncio.CancelledError:
            if held.ticket.done() and not held.ticket.cancelled():
                held.ticket.result().finished(0)
            else:
                self._turns.drop(lane, held)
                self._release()
            raise

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._turns:
            tokens, ticket = self._turns.first()
            if not ticket.cancelled():
                now = time.monotonic()
                wait = self._governor.ready_at(tokens) - now
                if wait > 0:
                    if wait < math.inf:
                        self._timer = ticket.get_loop().call_later(wait, self._release)
                    return
                ticket.set_result(Ticket(self._governor, self._governor.send(tokens, now), self._release))
            self._turns.take()
