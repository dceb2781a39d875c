"""Limits that show only as refusals: how many requests at once, and how many a second."""

import math
from collections import deque

from supervisor.gateway.pacing.flight import Flight


class Slots:
    """How many requests may be open at once."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._levels: deque[int] = deque(maxlen=16)
        self._credit = 0

    def accepted(self, level: int) -> None:
        self._levels.append(level)
        if level >= self.limit:
            self._credit += 1
            if self._credit >= 12:
                self.limit += 1
                self._credit = 11

    def explains(self, others: int) -> bool:
        """A refusal with no more open than were lately accepted has some other cause."""
        if others < max(self._levels, default=1):
            return False
        self.limit, self._credit = others, 0
        return True


class Rate:
    """Even spacing, at the rate that got through between one run of refusals and the next."""

    def __init__(self) -> None:
        self.next_at = 0.0
        self._gap = 0.0

    def sent(self, now: float) -> None:
        self.next_at = now + self._gap

    def accepted(self, flight: Flight) -> None:
        self._gap *= 0.98

    def refused(self, flight: Flight, now: float) -> None:
        self._gap = min(10.0, max(0.1, self._gap * 1.2))
        self.next_at = now + self._gap
