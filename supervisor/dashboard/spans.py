"""What a task was doing when: the bars of the timeline. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from supervisor.journal.causes import UNDER_WAY
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.records import Hold, TaskRecord
from supervisor.reports.usage import is_rate_limited

Kind = Literal["queued", "workspace", "running", "limited", "checking", "review"]

#: Each lasts from one of an attempt's times to the next.
_PHASES: tuple[Kind, ...] = ("queued", "workspace", "running", "checking")
#: Seconds. The gateway holds every request for an instant, which is no wait worth drawing.
_NOTICEABLE = 0.05


class Stretch(NamedTuple):
    kind: Kind
    start: float
    #: None while it lasts.
    end: float | None


def spans(
    task: TaskRecord, requests: Mapping[tuple[str, int], Sequence[RequestRecord]], stopped: float | None
) -> list[Stretch]:
    """Later ones are drawn over earlier ones. `stopped` is when the run stopped, or None if it lives."""
    reviews = [
        Stretch("review", hold.since, hold.until or (None if _awaited(task, hold) else hold.since))
        for hold in task.holds
    ]
    found: list[Stretch] = []
    for attempt in task.attempts:
        made = requests.get((task.id, attempt.number), ())
        marks = (attempt.queued, attempt.admitted, attempt.started, attempt.ended, attempt.settled)
        for index, kind in enumerate(_PHASES):
            if (start := marks[index]) is None:
                continue
            end = next((mark for mark in marks[index + 1 :] if mark is not None), None)
            if end is None:
                is_open = attempt is task.last and task.state in UNDER_WAY | {"held", "cancelled"}
                end = stopped if is_open else max([start, *(r.time + r.duration for r in made)])
            found += _around(Stretch(kind, start, end), reviews)
        found += _limited(made)
    return [Stretch(kind, round(start, 3), end and round(end, 3)) for kind, start, end in [*found, *reviews]]


def _awaited(task: TaskRecord, hold: Hold) -> bool:
    return task.state == "held" and hold is task.holds[-1]


def _around(span: Stretch, reviews: Sequence[Stretch]) -> Iterator[Stretch]:
    """The parts of `span` in which nobody was waited for."""
    for review in reviews:
        if span.start <= review.start and (span.end is None or review.start < span.end):
            yield span._replace(end=review.start)
            if review.end is None or (span.end is not None and span.end <= review.end):
                return
            span = span._replace(start=review.end)
    yield span


def _limited(requests: Sequence[RequestRecord]) -> Iterator[Stretch]:
    """Time in the gateway's queue, and between a 429 and the next try."""
    waits = [(request.time - request.waited, request.time) for request in requests]
    waits += [(first.time, then.time) for first, then in pairwise(requests) if is_rate_limited(first)]
    joined: list[list[float]] = []
    for start, end in sorted(waits):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return (Stretch("limited", start, end) for start, end in joined if end - start >= _NOTICEABLE)
