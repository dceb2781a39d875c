"""Which of the waiting requests goes next."""

import math
from collections.abc import Container, Hashable, Sequence

from supervisor.gateway.pacing.flight import Request
from supervisor.gateway.pacing.turns import Turns


class Line:
    """New requests take turns by lane. Those that were refused go first, once they have rested."""

    def __init__(self) -> None:
        self._new: Turns[Request] = Turns()
        self._refused: list[Request] = []

    @property
    def has_new(self) -> bool:
        return bool(self._new.lanes)

    @property
    def has_only_long_refused(self) -> bool:
        """Of those that were refused. What keeps them out may then have nothing to do with a new one."""
        return bool(self._refused) and all(request.is_long_refused for request in self._refused)

    @property
    def refused(self) -> Sequence[Request]:
        return self._refused

    @property
    def lanes(self) -> set[Hashable]:
        return {*self._new.lanes, *(request.lane for request in self._refused)}

    def add(self, request: Request, is_retry: bool) -> None:
        if request.refusals:
            self._refused.append(request)
        else:
            self._new.add(request.lane, request, is_retry)

    def remove(self, request: Request) -> None:
        if request.refusals:
            self._refused = [other for other in self._refused if other is not request]
        elif self.has_new and self._new.first() is request:
            self._new.take()
        else:
            self._new.drop(request.lane, request)

    def wake(self) -> None:
        """A request has ended, and its place goes to those that were refused before any new one."""
        for request in self._refused:
            request.rests_until = 0.0

    def first(self, now: float, spares_suspects: bool, tried: Container[Request]) -> Request | float:
        """The request whose turn it is, or else when one will have rested.

        A suspect goes just ahead of a new request, rested or not: if only the new one is then accepted,
        the suspect was not refused for want of room.
        """
        due, soonest = [], math.inf
        for request in self._refused:
            is_on_trial = self.has_new and request.is_suspect and request not in tried
            at = max(request.ordered_until, 0.0 if is_on_trial else request.rests_until)
            soonest = min(soonest, at)
            if at <= now:
                due.append(request)
        if not spares_suspects and due:
            return due[0]
        best = min(due, key=lambda request: request.refusals, default=None)
        if self.has_new and (not best or best.is_suspect):
            return self._new.first()
        return best or soonest
