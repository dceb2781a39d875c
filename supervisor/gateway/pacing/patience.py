"""How long refusals are waited out while the model accepts nothing.

The more we have sent lately, and the more children are refused, the likelier it is that our own pace is the
cause; so too if waiting has helped before. Otherwise waiting would only keep the error from an agent that
may know what to do about it.
"""

import math
from collections import deque
from collections.abc import Hashable

from supervisor.gateway.pacing.flight import Flight

#: The longest wait that is kept from a child, in seconds: a limit per minute, and a little more.
LONGEST_WAIT = 65.0
#: The least patience, without and with a `Retry-After`.
_BRIEF, _ORDERED = 2.0, 10.0


class Patience:
    def __init__(self) -> None:
        self._passed: deque[float] = deque(maxlen=int(LONGEST_WAIT))
        self._refused_lanes: set[Hashable] = set()
        self._since: float | None = None
        self._refused_at = -math.inf
        self._least = _BRIEF

    def refused_for(self, now: float) -> float:
        return 0.0 if self._since is None else now - self._since

    def ends_at(self, lanes_waiting: int, has_helped: bool) -> float:
        if self._since is None:
            return math.inf
        if has_helped:
            return self._since + LONGEST_WAIT
        lately = sum(sent > self._since - LONGEST_WAIT for sent in self._passed)
        children = max(len(self._refused_lanes), lanes_waiting)
        return self._since + min(LONGEST_WAIT, max(self._least, lately * (children - 1)))

    def refused(self, flight: Flight, now: float, is_announced: bool, is_ordered: bool) -> None:
        """`is_announced`: the provider's headers say that a quota is used up."""
        if self._since is None or now - self._refused_at > 2 * LONGEST_WAIT:
            self._since, self._least, self._refused_lanes = now, _BRIEF, set()
        self._refused_at = now
        self._refused_lanes.add(flight.request.lane)
        self._least = max(self._least, LONGEST_WAIT if is_announced else _ORDERED if is_ordered else 0)

    def accepted(self, flight: Flight) -> None:
        self._passed.append(flight.sent)
        self.start_over()

    def start_over(self) -> None:
        self._since = None
