"""Decides which request goes next, and when. It is handed the time, so it runs in simulated time too."""

import math
from collections.abc import Sequence

from supervisor.gateway.pacing.evidence import Evidence
from supervisor.gateway.pacing.flight import Flight, Request
from supervisor.gateway.pacing.headers import Reading
from supervisor.gateway.pacing.line import Line
from supervisor.gateway.pacing.patience import LONGEST_WAIT, Patience
from supervisor.gateway.pacing.quota import Quota
from supervisor.gateway.pacing.rate import Rate
from supervisor.gateway.pacing.slots import OpenRequestLimit

#: A refused request rests this long, doubling up to `_SHORT_REST`, and then for a share of the outage.
_FIRST_REST, _SHORT_REST, _REST_SHARE = 0.02, 0.4, 0.15
#: A request is itself at fault once it was refused this often, or told to wait for this long, which rules out
#: chance; and overtaken this often, which rules out a limit.
_REFUSALS, _SECONDS, _OVERTAKEN = 10, 10.0, 2
#: Seconds that a suspect's refusal may take beyond the usual.
_SLACK = 0.05


class Governor:
    def __init__(self) -> None:
        self.line = Line()
        #: From when until when the provider has told everybody to wait.
        self._ordered_at = self._ordered_until = 0.0
        self._quotas: dict[str, Quota] = {}
        self._slots = OpenRequestLimit()
        self._rate = Rate()
        self._evidence = Evidence()
        self._patience = Patience()
        self._open: set[Flight] = set()
        self._count = 0
        self._refusal_takes = 0.0
        #: A suspect's try, whose refusal a new request waits for.
        self._trial: Flight | None = None
        #: The suspects that were just refused, each with how long a new request can still overtake it.
        self._just_refused: dict[Request, float] = {}

    def release(self, now: float) -> Flight | float:
        """The next try, if one may go now; else when to ask again. Infinite if no time will do."""
        if self._trial and now < (known_by := self._trial.sent + 2 * self._refusal_takes + _SLACK):
            return known_by
        self._just_refused = {it: until for it, until in self._just_refused.items() if now <= until}
        # The same few requests, refused again and again, may be all that there is to the limit.
        tests_limit = self.line.has_new and self.line.has_only_long_refused
        is_blocked = self._rate.is_blocked and not tests_limit
        request = self.line.first(now, is_blocked, self._just_refused)
        if not isinstance(request, Request):
            return request
        if len(self._open) >= self._slots.limit:
            return math.inf
        # A wait beyond the longest is not ours to keep: the provider's refusal tells the child of it.
        announced = (quota.ready_at(request.tokens) for quota in self._quotas.values())
        ordered = 0.0 if tests_limit and not request.refusals else self._ordered_until
        ready = max([ordered, *(at for at in announced if at <= now + LONGEST_WAIT)])
        takes_spare_turn = self._just_refused and not request.refusals  # the one that a suspect could not use
        if self._rate.next_at > now and (is_blocked or not (takes_spare_turn or self._rate.is_blocked)):
            ready = max(ready, min(self._rate.next_at, self._gives_up_at()))
        if ready > now:
            return ready
        self.line.remove(request)
        flight = self.send(request, now)
        self._trial = flight if request.is_suspect and self.line.has_new and not is_blocked else None
        return flight

    def send(self, request: Request, now: float) -> Flight:
        """Starts a try, whether or not it is the request's turn."""
        self._count += 1
        flight = Flight(request, self._count, now, len(self._open))
        self._open.add(flight)
        if not request.refusals:
            told_to_wait = (it for it in self.line.refused if it.ordered_until > now)
            flight.follows, self._just_refused = list({*self._just_refused, *told_to_wait}), {}
        self._evidence.sent(flight)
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
        """`status` is 429 for any refusal that waiting may cure."""
        flight.refused, is_announced = status == 429, False
        was_on_trial = flight is self._trial
        if was_on_trial:
            self._trial = None
        for reading in readings:
            if reading.name not in self._quotas:
                self._quotas[reading.name] = Quota(reading, flight, now, self._open)
            quota = self._quotas[reading.name]
            is_announced |= flight.refused and quota.explains(reading, flight, now)
            quota.read(reading, flight, now)
        if flight.refused:
            self._refused(flight, now, retry_after or 0.0, is_announced, was_on_trial)
        elif status is not None and status < 400:
            for suspect in flight.follows:
                suspect.overtaken += 1
            if self._ordered_at <= flight.sent < self._ordered_until and flight.follows:  # so not everybody
                self._ordered_until, self._rate = 0.0, Rate()
            self._patience.accepted(flight)
            self._evidence.accepted(flight)
            self._slots.accepted(min(flight.beside + 1, len(self._open)))
            if self._rate.accepted(flight):
                self._evidence.saw_chance()

    def _refused(
        self, flight: Flight, now: float, wait: float, is_announced: bool, was_on_trial: bool
    ) -> None:
        request = flight.request
        request.first_refused = request.first_refused if request.refusals else now
        request.refusals, request.was_told_to_wait = request.refusals + 1, bool(wait)
        request.ordered_until, request.rests_until = now + wait, 0.0
        self._refusal_takes = min(1.0, now - flight.sent)
        self._open.discard(flight)
        self._rate.void(flight)
        self._patience.refused(flight, now, is_announced, bool(wait))
        for suspect in flight.follows:
            suspect.overtaken = 0
        may_be_its_own = (
            was_on_trial or request.overtaken or (request.is_long_refused and not self._rate.is_blocked)
        )
        if is_announced or (not may_be_its_own and self._is_limit(flight, now, wait)):
            flight.met_limit = True
            if now + wait > self._ordered_until:
                self._ordered_at, self._ordered_until = now, now + wait
            return
        # Those that were refused together go again one by one, so that a limit shows at little cost.
        rest = min(
            _FIRST_REST * (2 ** min(request.refusals - 1, 8) + min(len(self.line.refused), 3)), _SHORT_REST
        )
        request.rests_until = now + max(rest, self._patience.refused_for(now) * _REST_SHARE)
        if request.is_suspect:
            self._just_refused[request] = now + _SLACK

    def _is_limit(self, flight: Flight, now: float, wait: float) -> bool:
        """If so, the pace is lowered."""
        if not (self._evidence.shows_limit(flight) or self._rate.is_blocked):
            return False
        if not self._slots.explains(len(self._open)):
            self._rate.refused(flight, now, wait)
        return True

    def is_in_vain(self, request: Request, now: float) -> bool:
        """Whether a request that was just refused is to be tried no more."""
        is_no_chance = request.refusals >= _REFUSALS or (
            request.was_told_to_wait and now - request.first_refused >= _SECONDS
        )
        is_at_fault = is_no_chance and request.overtaken >= _OVERTAKEN
        is_far_off = any(it.ready_at(request.tokens) > now + LONGEST_WAIT for it in self._quotas.values())
        return is_at_fault or is_far_off or now >= self._gives_up_at()

    def _gives_up_at(self) -> float:
        """Never while a request is open, whose end may make room."""
        return (
            math.inf if self._open else self._patience.ends_at(len(self.line.lanes), self._rate.has_recovered)
        )

    def finished(self, flight: Flight, tokens: int | None) -> None:
        if flight is self._trial:
            self._trial = None
        if flight in self._open:
            self._open.remove(flight)
            self.line.wake()
            if tokens:
                self._patience.start_over()
        if tokens is not None:
            for quota in self._quotas.values():
                quota.settle(flight, tokens)
