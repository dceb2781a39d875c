"""What tasks asked of their models. Pure. What is unknown stays None, and is never taken for zero."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from supervisor.journal.measurements import CostSource, RequestRecord, TokenSource, TrafficRecord
from supervisor.journal.records import TaskRecord

N = TypeVar("N", int, float)


@dataclass(frozen=True)
class Usage:
    requests: int | None = None
    rate_limited: int = 0
    tokens: int | None = None
    cost_usd: float | None = None
    #: Answered requests that `tokens`, and `cost_usd`, leave out.
    without_tokens: int = 0
    without_cost: int = 0
    #: Agents that ran, made no request through the gateway, and told nothing of their usage.
    unmetered: int = 0
    tokens_from: frozenset[TokenSource] = frozenset()
    cost_from: frozenset[CostSource] = frozenset()

    @property
    def tokens_partial(self) -> bool:
        return self.tokens is not None and bool(self.without_tokens or self.unmetered)

    @property
    def cost_partial(self) -> bool:
        return self.cost_usd is not None and bool(self.without_cost or self.unmetered)

    def document(self) -> dict[str, Any]:
        requests = {"total": self.requests, "rate_limited": self.rate_limited}
        return {
            "requests": None if self.requests is None else requests,
            "tokens": self.tokens,
            "cost_usd": None if self.cost_usd is None else round(self.cost_usd, 8),
            "tokens_partial": self.tokens_partial,
            "cost_partial": self.cost_partial,
            "unmetered": bool(self.unmetered),
            "tokens_from": sorted(self.tokens_from),
            "cost_from": sorted(self.cost_from),
        }


def known_sum(values: Iterable[N | None]) -> N | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def is_rate_limited(request: RequestRecord) -> bool:
    return request.status in (429, 529)


def total(parts: Iterable[Usage]) -> Usage:
    usages = list(parts)
    return Usage(
        known_sum(usage.requests for usage in usages),
        sum(usage.rate_limited for usage in usages),
        known_sum(usage.tokens for usage in usages),
        known_sum(usage.cost_usd for usage in usages),
        sum(usage.without_tokens for usage in usages),
        sum(usage.without_cost for usage in usages),
        sum(usage.unmetered for usage in usages),
        frozenset(source for usage in usages for source in usage.tokens_from),
        frozenset(source for usage in usages for source in usage.cost_from),
    )


def by_attempt(requests: Iterable[RequestRecord]) -> dict[tuple[str, int], list[RequestRecord]]:
    groups = defaultdict(list)
    for request in sorted(requests, key=lambda request: request.time):
        groups[request.task, request.attempt].append(request)
    return dict(groups)


def traffic_by_task(
    tasks: Sequence[TaskRecord], requests: Iterable[RequestRecord]
) -> dict[str, list[TrafficRecord]]:
    """One for each attempt. An attempt that is live or was killed has no sum yet, so its requests serve."""
    groups = by_attempt(requests)
    found: dict[str, list[TrafficRecord]] = {task.id: [] for task in tasks}
    for task in tasks:
        for attempt in task.attempts:
            if attempt.traffic:
                found[task.id].append(attempt.traffic)
            elif group := groups.get((task.id, attempt.number)):
                found[task.id].append(_summed(group))
    return found


def task_usage(task: TaskRecord, traffic: Sequence[TrafficRecord]) -> Usage:
    ran = any(attempt.ended is not None for attempt in task.attempts)
    if task.is_agent and not any(part.requests or part.tokens for part in traffic):
        return Usage(unmetered=int(ran))
    return total(map(_of_attempt, traffic))


def _of_attempt(traffic: TrafficRecord) -> Usage:
    return Usage(
        traffic.requests if traffic.requests or traffic.tokens_from == "gateway" else None,
        traffic.rate_limited,
        traffic.tokens,
        traffic.cost_usd,
        traffic.unmetered,
        traffic.unmetered + traffic.unpriced,  # a request whose usage is unknown has no price either
        tokens_from=frozenset([] if traffic.tokens is None else [traffic.tokens_from]),
        cost_from=frozenset(() if traffic.cost_usd is None else traffic.cost_from),
    )


def _summed(requests: Sequence[RequestRecord]) -> TrafficRecord:
    answered = [request for request in requests if request.status and request.status < 300]
    return TrafficRecord(
        requests=len(requests),
        rate_limited=sum(map(is_rate_limited, requests)),
        tokens=known_sum(map(_tokens, requests)),
        cost_usd=known_sum(request.cost_usd for request in requests),
        unmetered=sum(_tokens(request) is None for request in answered),
        unpriced=sum(_tokens(r) is not None and r.cost_usd is None for r in requests),
        request_seconds=covered((r.time, r.time + r.duration) for r in requests),
        held_seconds=covered((r.time - r.waited, r.time) for r in requests),
        cost_from=tuple({r.cost_from for r in requests if r.cost_usd is not None}),
    )


def _tokens(r: RequestRecord) -> int | None:
    return known_sum(r.tokens)


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The time that at least one span covers."""
    seconds, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        seconds += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return seconds
