"""Decides when the next request may go. It is handed the time, so it runs in simulated time too."""

import math
from collections.abc import Sequence

from supervisor.gateway.pacing.flight import Flight
from supervisor.gateway.pacing.headers import Reading
from supervisor.gateway.pacing.quota import Quota
from supervisor.gateway.pacing.rate import Rate
from supervisor.gateway.pacing.slots import OpenRequestLimit

_LIMITED, _OVERLOADED = 429, 529
_OVERLOAD_PAUSE, _OVERLOADS_IN_A_ROW = 0.25, 3


class Governor:
    def __init__(self) -> None:
        self._ordered_until = 0.0
        self._quotas: dict[str, Quota] = {}
        self._slots = OpenRequestLimit()
        self._rate = Rate()
        self._open: set[Flight] = set()
        self._count = 0
        self._overloads = 0

    @property
    def cool_until(self) -> float:
        return max(self._ordered_until, self._rate.next_at)

    def ready_at(self, tokens: int) -> float:
        """When a request of this size may go. Infinite while an open request must end first."""
        if len(self._open) >= self._slots.limit:
            return math.inf
        announced = (quota.ready_at(tokens) for quota in self._quotas.values())
        return max([self.cool_until, *announced])

    def send(self, tokens: int, now: float) -> Flight:
        self._count += 1
        flight = Flight(self._count, now, tokens, len(self._open))
        self._open.add(flight)
        self._rate.sent(flight)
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
        refused, explained = status in (_LIMITED, _OVERLOADED), False
        flight.refused = refused
        for reading in readings:
            if reading.name not in self._quotas:
                self._quotas[reading.name] = Quota(reading, flight, now, self._open)
            quota = self._quotas[reading.name]
            explained |= refused and quota.explains(reading, flight, now)
            quota.read(reading, flight, now)
        if refused:
            self._open.discard(flight)
            self._rate.void(flight)
            wait = retry_after if retry_after and 0 < retry_after < math.inf else 0.0
            self._overloads += status == _OVERLOADED
            if status == _OVERLOADED and self._overloads < _OVERLOADS_IN_A_ROW:
                # One or two are more likely the provider's trouble than our pace.
                wait = wait or _OVERLOAD_PAUSE
            elif not explained and not self._slots.explains(len(self._open)):
                self._rate.refused(flight, now, wait)
            if wait:
                self._ordered_until = max(self._ordered_until, now + wait)
        elif status is not None and status < 400:
            self._overloads = 0
            self._slots.accepted(min(flight.beside + 1, len(self._open)))
            self._rate.accepted(flight)

    def finished(self, flight: Flight, tokens: int | None) -> None:
        self._open.discard(flight)
        if tokens is not None:
            for quota in self._quotas.values():
                quota.settle(flight, tokens)
