"""Telling a limit from refusals that come by chance.

A limit refuses nearly all that is sent while it is reached. Chance refuses a request here and there,
and slowing down would only lose time.
"""

import math
from collections import deque

from supervisor.gateway.pacing.flight import Flight

#: A limit shows as so many refusals among so many tries that left one after the other. With 15% refused by
#: chance, about one try in ten thousand looks like each.
_SIGNS, _SIGNS_AMID_CHANCE = ((5, 5), (7, 10)), ((9, 16),)
#: Chance is at work after so many refusals that no limit followed, among so many tries.
_CHANCES, _CHANCE_LASTS = 3, 200
#: Otherwise, for this many tries after a limit has shown, one refusal is sign enough.
_LIMIT_LASTS = 200
#: A limit that shows accounts for the refusals among this many tries before it.
_REACH = 16


class Evidence:
    def __init__(self) -> None:
        self._latest: deque[Flight] = deque(maxlen=_CHANCE_LASTS)
        #: The numbers of the tries that were refused first, and that no limit accounts for.
        self._unexplained: deque[int] = deque(maxlen=_REACH + _CHANCES)
        self._count = 0
        self._limit_at = -math.inf

    def sent(self, flight: Flight) -> None:
        self._count = flight.number
        self._latest.append(flight)

    def saw_chance(self) -> None:
        self._unexplained += [self._count - _REACH] * _CHANCES

    def accepted(self, flight: Flight) -> None:
        if flight.request.is_long_refused and not flight.request.was_told_to_wait:  # and waiting has cured it
            self._limit_at = self._count

    def shows_limit(self, flight: Flight) -> bool:
        """Weighs a refusal. One request's refusals, however many, show nothing about the others."""
        ages = (self._count - number for number in self._unexplained)
        amid_chance = sum(_REACH <= age < _CHANCE_LASTS for age in ages) >= _CHANCES
        is_expected = self._count - self._limit_at < _LIMIT_LASTS and not amid_chance
        before = [other for other in self._latest if other.number <= flight.number]
        signs = _SIGNS_AMID_CHANCE if amid_chance else _SIGNS
        if is_expected or any(_are_refused(before[-among:], least) for least, among in signs):
            self._limit_at = self._count
            for number in [it for it in self._unexplained if abs(flight.number - it) < _REACH]:
                self._unexplained.remove(number)
            return True
        if flight.request.refusals == 1:
            self._unexplained.append(flight.number)
        return False


def _are_refused(flights: list[Flight], least: int) -> bool:
    refused = [flight.request for flight in flights if flight.refused and not flight.request.overtaken]
    return len(refused) >= least and len(set(refused)) > 1
