"""A limit that the provider announces."""

import math
from collections.abc import Iterable

from supervisor.gateway.pacing.flight import Flight
from supervisor.gateway.pacing.headers import Reading

#: Headers do not say how a quota comes back. It is taken to refill steadily; after one refusal that we did
#: not foresee, to be whole at the reset; and after these many, only to have room for one request then.
_DOUBTS_FOR_ONE = 3
#: Requests sent within these seconds may reach the provider in any order.
_TOGETHER = 0.05


class Quota:
    """The provider's latest word on one quota, less what we have sent since."""

    def __init__(self, reading: Reading, flight: Flight, now: float, others: Iterable[Flight]) -> None:
        self._counts_input = not reading.name.endswith(("requests", "output-tokens"))
        self._reading, self._source, self._read_at = reading, flight, now
        self._window = reading.reset
        self._per_second = 0.0
        self._doubts, self._doubted_at = 0, now
        #: What the provider charged, and what we had estimated, lately. Cached input is often free.
        self._charged = self._estimated = float(max(1, flight.tokens))
        self._since = {other: self._cost(other.tokens) for other in others}
        self._spent = 0.0
        self.read(reading, flight, now)

    def _cost(self, tokens: int) -> float:
        if not self._counts_input:
            return 1
        cost = max(1, tokens * self._charged / self._estimated)
        # No wait makes room for more than the whole quota. Such a request goes, and the provider has its say.
        return cost if cost <= self._reading.limit else 1

    def ready_at(self, tokens: int) -> float:
        _, limit, remaining, reset = self._reading
        needed = self._spent + self._cost(tokens)
        if needed <= remaining:
            return 0.0
        if not self._doubts and self._per_second:
            return self._read_at + (needed - remaining) / self._per_second
        if self._doubts >= _DOUBTS_FOR_ONE:
            return self._read_at + reset + self._window * self._spent / limit
        return self._read_at + reset + self._window * (math.ceil(needed / limit) - 1)

    def sent(self, flight: Flight) -> None:
        name, limit, _, reset = self._reading
        if not self._since and flight.sent > self._read_at + reset and self._doubts < _DOUBTS_FOR_ONE:
            # Idle time fills a quota no further than its limit.
            self._reading, self._read_at = Reading(name, limit, limit, 0.0), flight.sent
        self._since[flight] = cost = self._cost(flight.tokens)
        self._spent += cost

    def settle(self, flight: Flight, tokens: int) -> None:
        """Replaces a request's estimated tokens by its real ones, unless a reading covers it already."""
        if self._counts_input and flight in self._since:
            cost = min(tokens, self._reading.limit)
            self._spent += cost - self._since[flight]
            self._since[flight] = cost

    def read(self, reading: Reading, flight: Flight, now: float) -> None:
        old = self._reading
        if flight.number < self._source.number:
            if self._source.sent - flight.sent < _TOGETHER and reading.remaining < old.remaining:
                self._reading = old._replace(remaining=reading.remaining, reset=max(old.reset, reading.reset))
            self._spent -= self._since.pop(flight, 0)
            return
        if reading.limit == old.limit:
            self._weigh(reading, flight)
        if reading.reset > 0 and reading.remaining < reading.limit:
            self._per_second = (reading.limit - reading.remaining) / reading.reset
        self._window = max(self._window, reading.reset)
        if flight.sent - self._source.sent < _TOGETHER and flight.sent < self._read_at:
            reading = reading._replace(remaining=min(reading.remaining, old.remaining))
        self._reading, self._source, self._read_at = reading, flight, now
        self._since.pop(flight, None)
        self._since = {one: cost for one, cost in self._since.items() if one.sent > flight.sent - _TOGETHER}
        self._spent = sum(self._since.values())

    def _weigh(self, reading: Reading, flight: Flight) -> None:
        old, seconds = self._reading, flight.sent - self._source.sent
        if flight.refused or 0 < old.reset < seconds:
            return
        refill = 0.0 if self._doubts or not old.reset else self._per_second * seconds
        charged = old.remaining + refill - reading.remaining
        between = (one for one in self._since if self._source.number < one.number <= flight.number)
        estimated = sum(one.tokens for one in between if not one.refused)
        if charged > 0 and estimated:
            self._charged = self._charged * 0.8 + charged
            self._estimated = self._estimated * 0.8 + estimated

    def explains(self, reading: Reading, flight: Flight, now: float) -> bool:
        """Whether this quota is why `flight` was refused."""
        if reading.remaining >= self._cost(flight.tokens) or not reading.reset:
            return False
        if flight.sent > self._doubted_at:
            self._doubts, self._doubted_at = self._doubts + 1, now
        return True
