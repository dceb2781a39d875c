"""Decides when the next request may go. It is handed the time, so it runs in simulated time too."""

import math
from collections.abc import Sequence

from supervisor.gateway.pacing.flight import Flight
from supervisor.gateway.pacing.guesses import Rate, Slots
from supervisor.gateway.pacing.headers import Reading
from supervisor.gateway.pacing.quota import Quota

REFUSALS = (429, 529)


class Governor:
    def __init__(self) -> None:
        self.cool_until = 0.0
        self._quotas: dict[str, Quota] = {}
        self._slots = Slots()
        self._rate = Rate()
        self._open: set[Flight] = set()
        self._count = 0

    def ready_at(self, tokens: int) -> float:
        """Infinite while an open request must end first."""
        if len(self._open) >= self._slots.limit:
            return math.inf
        awaiting = any(not flight.answered for flight in self._open)
        announced = (quota.ready_at(tokens, awaiting) for quota in self._quotas.values())
        return max(self.cool_until, self._rate.next_at, *announced)

    def send(self, tokens: int, now: float) -> Flight:
        self._count += 1
        flight = Flight(self._count, now, tokens, len(self._open))
        self._open.add(flight)
        self._rate.sent(now)
        for quota in self._quotas.values():
            quota.sent(flight)
        return flight

    def answered(
        self,
        flight: Flight,
        now: float,
        status: int | None,
        readings: Sequence[Reading] = (),
        retry_after: float | None = None,
    ) -> None:
        flight.answered = True
        refused, explained = status in REFUSALS, False
        later = [other for other in self._open if other.number > flight.number] if readings else []
        for reading in readings:
            quota = self._quotas.setdefault(reading.name, Quota(reading))
            explained |= refused and quota.explains(reading, flight, now)
            quota.read(reading, flight, now, later)
        if refused:
            self._open.discard(flight)
            if retry_after and 0 < retry_after < math.inf:
                self.cool_until = max(self.cool_until, now + retry_after)
            if not explained and not self._slots.explains(len(self._open)):
                self._rate.refused(flight, now)
        elif status is not None and status < 400:
            self._slots.accepted(min(flight.beside + 1, len(self._open)))
            self._rate.accepted(flight)

    def finished(self, flight: Flight, tokens: int | None) -> None:
        self._open.discard(flight)
