"""Where a run's time went, and what it took of the machine. Pure."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from supervisor.journal.measurements import LoadRecord, RequestRecord, TrafficRecord
from supervisor.journal.records import TaskRecord
from supervisor.reports.usage import by_attempt, is_rate_limited, known_sum

_MOST_INTERVALS = 12
_WIDTHS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


class Split(NamedTuple):
    """A task's seconds, over all attempts. `held`, `requests` and `elsewhere` add up to its child's time."""

    queued: float | None = None
    workspace: float | None = None
    held: float | None = None
    requests: float | None = None
    elsewhere: float | None = None
    landing: float | None = None
    #: Waiting for a person.
    review: float | None = None

    @property
    def child(self) -> float | None:
        return known_sum((self.held, self.requests, self.elsewhere))

    def document(self) -> dict[str, float | None]:
        return {key: None if value is None else round(value, 3) for key, value in self._asdict().items()}


@dataclass
class Interval:
    start: float
    seconds: int
    requests: int = 0
    rate_limited: int = 0


class Peaks(NamedTuple):
    children: int
    #: None if the run ended before the first sample.
    processes: int | None
    rss_bytes: int | None


class Startup(NamedTuple):
    """Of the attempts whose child has ended, and whose start-up was seen."""

    attempts: int
    #: How many of them ran on a worker that was already up.
    warm: int
    seconds: float
    child_seconds: float

    @property
    def share(self) -> float:
        return self.seconds / self.child_seconds

    def document(self) -> dict[str, float]:
        return {key: round(value, 3) for key, value in (self._asdict() | {"share": self.share}).items()}


def startup(tasks: Iterable[TaskRecord]) -> Startup | None:
    seen = [
        (a.warm, min(a.startup, a.ended - a.started), a.ended - a.started)
        for task in tasks
        for a in task.attempts
        if a.startup is not None and a.started is not None and a.ended is not None and a.ended > a.started
    ]
    return Startup(len(seen), *map(sum, zip(*seen, strict=True))) if seen else None


def split(task: TaskRecord, traffic: Sequence[TrafficRecord], now: float | None = None) -> Split:
    """`now` is where a child that still runs has got to."""
    attempts = task.attempts
    child = _spent((a.started, a.ended or (now if a.state is None else None)) for a in attempts)
    held = requests = None
    if traffic and (not task.is_agent or any(part.requests or part.held_seconds for part in traffic)):
        requests = sum(part.request_seconds for part in traffic)
        held = sum(part.held_seconds for part in traffic)
        if child is not None:  # a child may have one request held while another is upstream
            requests = min(requests, child)
            held = min(held, child - requests)
    before, after = (
        _spent((hold.since, hold.until or now or time.time()) for hold in task.holds if hold.kind in kinds)
        for kinds in (["start"], ["result", "question"])
    )
    queued, landing = (
        _spent((a.queued, a.admitted) for a in attempts),
        _spent((a.ended, a.settled) for a in attempts),
    )
    return Split(
        queued=queued and max(0.0, queued - (before or 0)),
        workspace=_spent((a.admitted, a.started) for a in attempts),
        held=held,
        requests=requests,
        elsewhere=None if child is None else max(0.0, child - (held or 0) - (requests or 0)),
        landing=landing and max(0.0, landing - (after or 0)),
        review=known_sum((before, after)),
    )


def _spent(spans: Iterable[tuple[float | None, float | None]]) -> float | None:
    return known_sum(max(0.0, end - start) for start, end in spans if start is not None and end is not None)


def backoff(requests: Iterable[RequestRecord]) -> dict[str, float]:
    """For each task, the seconds that its child let pass between a 429 and its next request."""
    seconds: dict[str, float] = {}
    for (task, _), group in by_attempt(requests).items():
        pairs = (pair for pair in pairwise(group) if is_rate_limited(pair[0]))
        gaps = (max(0.0, then.time - then.waited - first.time - first.duration) for first, then in pairs)
        seconds[task] = seconds.get(task, 0.0) + sum(gaps)
    return seconds


def intervals(requests: Sequence[RequestRecord], origin: float) -> list[Interval]:
    """Equal stretches of a round length, counted from `origin`, from the first request to the last."""
    if not requests:
        return []
    first, last = min(r.time for r in requests) - origin, max(r.time for r in requests) - origin
    fits = (width for width in _WIDTHS if last // width - first // width < _MOST_INTERVALS)
    width = next(fits, 3600 * (int(last - first) // (3600 * (_MOST_INTERVALS - 1)) + 1))
    numbers = range(int(first // width), int(last // width) + 1)
    found = {number: Interval(origin + number * width, width) for number in numbers}
    for request in requests:
        interval = found[int((request.time - origin) // width)]
        interval.requests += 1
        interval.rate_limited += is_rate_limited(request)
    return list(found.values())


def most_at_once(spans: Iterable[tuple[float, float]]) -> int:
    steps = sorted(step for start, end in spans for step in ((start, 1), (end, -1)))
    return max(accumulate(step for _, step in steps), default=0)


def peaks(tasks: Sequence[TaskRecord], loads: Sequence[LoadRecord]) -> Peaks:
    spans = [(a.started, a.ended) for t in tasks for a in t.attempts if a.started is not None and a.ended]
    # Samples count a child from its admission, so they serve only where no child has ended.
    children = most_at_once(spans) if spans else max((load.children for load in loads), default=0)
    processes = max((load.processes for load in loads), default=None)
    return Peaks(children, processes, max((load.rss_bytes for load in loads), default=None))
