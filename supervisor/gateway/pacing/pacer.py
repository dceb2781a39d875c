"""The asyncio shell around the governor. Used only from the event loop."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping

from supervisor.gateway.pacing.flight import Flight, Request
from supervisor.gateway.pacing.governor import Governor
from supervisor.gateway.pacing.headers import read_limits


class Ticket:
    """The permission to send one try."""

    def __init__(self, governor: Governor, flight: Flight, changed: Callable[[], None]) -> None:
        self._governor, self._flight, self._changed = governor, flight, changed

    @property
    def met_limit(self) -> bool:
        return self._flight.met_limit

    def answered(
        self, status: int | None, headers: Mapping[str, str], retry_after: float | None = None
    ) -> None:
        """Tells the pacer how the provider answered.

        `status` is 429 for a refusal that waiting may cure, and None for any other failure.
        Header names are lower case.
        """
        readings = read_limits(headers, time.time())
        self._governor.answered(self._flight, time.monotonic(), status, readings, retry_after)
        self._changed()

    def finished(self, tokens: int | None) -> None:
        """Tells the pacer that the try is over. It must be called however the try ended."""
        self._governor.finished(self._flight, tokens)
        self._changed()


class Pacer:
    """Paces the requests of one upstream, credential and model."""

    def __init__(self) -> None:
        #: Whether a child was told of a server error, and nothing has been answered since.
        self.is_down = False
        #: When the latest answer began.
        self.answered_at = -math.inf
        self._governor = Governor()
        self._held: dict[Request, asyncio.Future[Ticket]] = {}
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return len(self._held)

    def is_in_vain(self, request: Request) -> bool:
        """Whether a request that was just refused is to be tried no more."""
        return self._governor.is_in_vain(request, time.monotonic())

    def admit(self, request: Request) -> Ticket:
        """A ticket out of turn."""
        return Ticket(self._governor, self._governor.send(request, time.monotonic()), self._release)

    async def acquire(self, request: Request, is_retry: bool = False) -> Ticket:
        """Waits for a ticket. Returns without yielding while there is no sign of a limit."""
        ticket: asyncio.Future[Ticket] = asyncio.get_running_loop().create_future()
        self._held[request] = ticket
        self._governor.line.add(request, is_retry)
        self._release()
        try:
            return await ticket
        except asyncio.CancelledError:
            if self._held.pop(request, None):
                self._governor.line.remove(request)
                self._release()
            elif not ticket.cancelled():
                ticket.result().finished(0)
            raise

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while isinstance(found := self._governor.release(now := time.monotonic()), Flight):
            if (ticket := self._held.pop(found.request)).cancelled():
                self._governor.finished(found, 0)
            else:
                ticket.set_result(Ticket(self._governor, found, self._release))
        if found < math.inf:
            self._timer = asyncio.get_running_loop().call_later(found - now, self._release)
