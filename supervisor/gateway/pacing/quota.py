"""A limit that the provider announces."""

from enum import IntEnum

from supervisor.gateway.pacing.flight import Flight
from supervisor.gateway.pacing.headers import Reading


class Refill(IntEnum):
    """Headers do not say how a quota comes back. Each refusal that we did not foresee moves one down."""

    STEADY = 0
    WHOLE_AT_RESET = 1
    ONE_AT_RESET = 2


class Quota:
    """The provider's latest word on one quota, less what we have sent since."""

    def __init__(self, reading: Reading) -> None:
        self._name = reading.name
        self._reading = reading
        self._read_at = 0.0
        self._read_from = -1
        self._since: dict[Flight, float] = {}
        self._spent = 0.0
        self._per_second = 0.0
        self._refill = Refill.STEADY
        self._doubted_at = float("-inf")
        #: The share of a request's estimated tokens that is charged. Cached input often is not.
        self._weight = 1.0

    def cost(self, tokens: int) -> float:
        if self._name.endswith("requests") or self._name == "output-tokens":
            return 1
        # A request larger than the quota must still go, so that the provider can say so.
        return min(tokens * self._weight, self._reading.limit)

    def ready_at(self, tokens: int, awaiting: bool) -> float:
        """`awaiting`: a reply is on its way, and will bring a newer reading."""
        _, limit, remaining, reset = self._reading
        needed = self._spent + self.cost(tokens)
        if needed <= remaining:
            return 0.0
        if self._refill is Refill.STEADY and self._per_second:
            return self._read_at + (needed - remaining) / self._per_second
        if self._refill is Refill.ONE_AT_RESET and awaiting:
            return self._read_at + reset * (1 + len(self._since))
        return self._read_at + reset * max(1, (needed - remaining) / limit)

    def sent(self, flight: Flight) -> None:
        self._since[flight] = cost = self.cost(flight.tokens)
        self._spent += cost

    def refund(self, flight: Flight) -> None:
        self._spent -= self._since.pop(flight, 0)

    def read(self, reading: Reading, flight: Flight, now: float, later: list[Flight]) -> None:
        """`later`: the tries sent after this one, for a quota that is only now heard of."""
        if flight.number < self._read_from:
            return
        if self._read_from < 0:
            self._since = {other: self.cost(other.tokens) for other in later}
        if reading.limit != self._reading.limit:
            self._per_second = 0.0
        used = reading.limit - reading.remaining
        if reading.reset > 0 and used > 0:
            # Resets are rounded up, so the fastest refill seen is nearest the truth.
            self._per_second = max(used / reading.reset, 0.0)
        self._reading, self._read_at, self._read_from = reading, now, flight.number
        self._since = {other: cost for other, cost in self._since.items() if other.number > flight.number}
        self._spent = sum(self._since.values())

    def explains(self, reading: Reading, flight: Flight, now: float) -> bool:
        """Whether this quota is why `flight` was refused."""
        if reading.remaining >= self.cost(flight.tokens) or not reading.reset:
            return False
        if flight.sent > self._doubted_at and self._read_from >= 0 and flight in self._since:
            self._refill = Refill(min(self._refill + 1, Refill.ONE_AT_RESET))
        self._doubted_at = now
        return True
