"""A rate limit that shows only as refusals.

Whatever the window or the kind of limiter, the allowance is used up each time refusals begin. So what
got through between one recovery and a later one, over the time between them, is the provider's rate.
"""

import math
from collections import deque
from typing import NamedTuple

from supervisor.gateway.pacing.flight import Flight

#: The fewest requests that make an estimate.
_SAMPLE = 8
#: The pace starts at the estimate, and has risen by `_RISE` after `_CALM` requests, then ever faster.
_RISE, _CALM = 0.1, 16
#: While refused, wait this share of the outage so far before the next try, up to `_LONGEST_WAIT` seconds.
#: A first outage may be all that there is, so its end is looked for more often.
_BACK_OFF, _FIRST_BACK_OFF, _LONGEST_WAIT = 0.4, 0.25, 15.0
_FIRST_WAIT = 0.1
#: Seconds without a request, beyond which the time says nothing about the limit.
_IDLE = 2.0
#: A slide is `_STEPS` estimates in a row, each slower than the last by `_STEP`.
_STEP, _STEPS = 1.05, 3
#: Requests between two outages, beyond which they are taken to be unrelated.
_FAR = 64


class _Mark(NamedTuple):
    busy: float
    passed: int


class Rate:
    def __init__(self) -> None:
        self.next_at = 0.0
        self._gap = 0.0
        self._calm = 0
        self._scale = float(_CALM)
        self._marks = deque([_Mark(0.0, 0)], maxlen=2 * _SAMPLE)
        self._slide: list[tuple[int, float]] = []
        self._busy = 0.0
        self._passed = 0
        self._last_sent: float | None = None
        self._due = 0.0
        self._blocked_since: float | None = None
        self._refused_at = -math.inf
        self._refusal_takes = 0.0
        self._ordered = 0.0
        #: Whether the estimate may be of no limit at all. The pace then doubles until it is refused again.
        self._is_doubted = False
        self._probe: tuple[Flight, _Mark] | None = None

    @property
    def is_blocked(self) -> bool:
        """Whether single requests are being tried, until one is accepted."""
        return self._blocked_since is not None

    @property
    def has_recovered(self) -> bool:
        """Whether waiting has cured refusals before."""
        return len(self._marks) > 1

    def sent(self, flight: Flight) -> None:
        now = flight.sent
        # Refusals come quickly, while an answer may take minutes.
        if self._probe and now - self._probe[0].sent >= 2 * self._refusal_takes:
            self.accepted(self._probe[0])
        if self._last_sent is not None:
            self._busy += min(now, max(self._last_sent, self.next_at) + _IDLE) - self._last_sent
        self._last_sent = now
        if self._blocked_since is not None:
            self._probe = self._probe or (flight, _Mark(self._busy, self._passed))
            self.next_at = now + max(self._gap, 2 * self._refusal_takes)
        elif self._is_doubted:
            self._calm += 1
            self.next_at = now + self._gap * 0.5**self._calm
        elif self._gap:
            self._calm += now <= self.next_at + self._gap
            gap = self._gap / (1 + _RISE * (self._calm / self._scale) ** 2)
            # Time lost to a late timer or an ordered wait is made up, at a bounded pace.
            self._due = max(self._due, now - gap * _SAMPLE) + gap
            self.next_at = max(self._due, now + gap * 0.5)
        self._passed += 1

    def accepted(self, flight: Flight) -> bool:
        """True if it turns out that slowing down has not helped."""
        if not self._probe or flight is not self._probe[0] or self._blocked_since is None:
            return False
        mark = self._probe[1]
        start = next(
            (old for old in reversed(self._marks) if mark.passed - old.passed >= _SAMPLE), self._marks[0]
        )
        # The run began with its whole allowance, which says nothing of how fast that comes back.
        if not start.passed and len(self._marks) > 1 and mark.passed - self._marks[1].passed > 2:
            start = self._marks[1]
        # A recovery with nothing got through since the last was only taken for one.
        is_first = len(self._marks) < 2 or mark.passed <= self._marks[1].passed
        is_isolated = mark.passed - self._marks[-1].passed > _FAR
        self._marks.append(mark)
        if mark.passed > start.passed:
            self._gap = min(_LONGEST_WAIT, (mark.busy - start.busy) / (mark.passed - start.passed))
        has_slid = self._stop_slide(mark.passed)
        # A long outage means a long window, where going too fast shows late.
        outage = flight.sent - self._blocked_since
        # One outage is no rate, since it may be over for good. Nor is a moment's trouble after a long calm.
        self._is_doubted = is_first or (is_isolated and outage < 1)
        self._scale = max(
            _CALM, self._scale * 0.8, min(outage / (self._gap or 1), mark.passed - start.passed)
        )
        # An ordered wait is rounded up, which makes a refusal cost more.
        self._scale = max(self._scale, min(self._ordered, 1) * 4 / (self._gap or 1))
        self._blocked_since, self._probe, self._calm = None, None, 0
        self.next_at = flight.sent + self._gap * 0.5
        self._due = flight.sent + self._gap - min(self._ordered, self._gap * _SAMPLE)
        return has_slid

    def _stop_slide(self, passed: int) -> bool:
        """Takes back a slowing down that does not help.

        A real limit is found in a step or two. If estimates keep falling, slowing down is not helping.
        """
        if self._slide and passed < self._slide[-1][0] + _SAMPLE:
            return False
        if self._slide and self._gap < self._slide[-1][1] * _STEP:
            self._slide.clear()
        self._slide.append((passed, self._gap))
        if len(self._slide) <= _STEPS:
            return False
        self._gap = self._slide[0][1] / 2
        self._slide.clear()
        return True

    def void(self, flight: Flight) -> None:
        """Stops counting a try that was refused, for whatever cause."""
        self._passed -= 1
        if self._probe and flight is self._probe[0]:
            self._probe = None

    def refused(self, flight: Flight, now: float, retry_after: float) -> None:
        if flight.sent < self._refused_at:
            return
        self._refused_at, self._refusal_takes, self._probe = now, min(1.0, now - flight.sent), None
        self._ordered = retry_after
        # Count only what the provider needed of a wait that it rounded up to whole seconds.
        self._busy -= max(0.0, min(retry_after, 1) - self._gap) / 2 if self._gap else 0
        if self._blocked_since is None:
            self._blocked_since = flight.sent
        outage = now - self._blocked_since
        share = _FIRST_BACK_OFF if len(self._marks) < 2 and outage > _IDLE else _BACK_OFF
        wait = max(self._gap or _FIRST_WAIT, outage * share)
        self.next_at = now + (retry_after or min(wait, _LONGEST_WAIT))
