"""How much each pool was used, and how long its tasks queued. Pure."""

import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from supervisor.journal.records import PoolRecord, RunRecord, TaskRecord
from supervisor.reports.timing import most_at_once


class PoolUse(NamedTuple):
    #: None for the tasks that name no pool.
    name: str | None
    limits: PoolRecord | None
    tasks: int
    running: int
    pending: int
    skipped: int
    #: The most slots that it held at once, and the sum of the time that it held them.
    peak: int
    busy_seconds: float
    #: Of the attempts that got their turn.
    median_queued_seconds: float | None
    longest_queued_seconds: float | None

    def document(self) -> dict[str, Any]:
        figures = {key: round(v, 3) if isinstance(v, float) else v for key, v in self._asdict().items()}
        limits = figures.pop("limits")
        return figures | {key: getattr(limits, key, None) for key in ("size", "max_size", "priority")}


def uses(run: RunRecord, tasks: Sequence[TaskRecord], now: float | None) -> list[PoolUse]:
    """`now` is None unless the run is live."""
    if not run.pools:
        return []
    members: dict[str | None, list[TaskRecord]] = {name: [] for name in run.pools}
    for task in tasks:
        members.setdefault(task.pool, []).append(task)
    return [_use(name, run.pools.get(name or ""), its, now) for name, its in members.items()]


def _use(name: str | None, limits: PoolRecord | None, tasks: list[TaskRecord], now: float | None) -> PoolUse:
    spans, waits = [], []
    for task in tasks:
        for attempt in task.attempts:
            if attempt.admitted is None:
                continue
            live = task.state == "running" and attempt is task.last
            if end := attempt.ended or attempt.settled or (now if live else None):
                spans.append((attempt.admitted, end))
            if attempt.queued is not None:
                waits.append(max(0.0, attempt.admitted - attempt.queued))
    states = [task.state for task in tasks]
    return PoolUse(
        name,
        limits,
        tasks=len(tasks),
        running=states.count("running"),
        pending=states.count("pending"),
        skipped=states.count("skipped"),
        peak=most_at_once(spans),
        busy_seconds=sum(max(0.0, end - start) for start, end in spans),
        median_queued_seconds=statistics.median(waits) if waits else None,
        longest_queued_seconds=max(waits, default=None),
    )
