"""A run as it stands, for those who only look."""

import time
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from supervisor.journal.lock import holder
from supervisor.journal.records import (
    SUCCEEDED,
    UNDER_WAY,
    AttemptRecord,
    JobsRecord,
    LoadRecord,
    RequestRecord,
    RunRecord,
    TaskRecord,
    TrafficRecord,
)
from supervisor.journal.store import Journal
from supervisor.reports import timing, usage
from supervisor.reports.maps import maps_of
from supervisor.reports.pools import PoolUse, uses


@dataclass(frozen=True)
class Snapshot:
    run: RunRecord
    tasks: list[TaskRecord]
    requests: list[RequestRecord] = field(default_factory=list)
    loads: list[LoadRecord] = field(default_factory=list)
    decisions: list[JobsRecord] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Work that awaits a person, and what waits behind it, is no failure."""
        done = self.run.state in ("finished", "waiting") and self.run.obstacle is None
        return done and all(task.state in {*SUCCEEDED, "held", "pending"} for task in self.tasks)

    @property
    def review_seconds(self) -> float | None:
        return usage.known_sum(split.review for split in self.splits.values())

    @cached_property
    def _traffic(self) -> dict[str, list[TrafficRecord]]:
        return usage.traffic_by_task(self.tasks, self.requests)

    @cached_property
    def usages(self) -> dict[str, usage.Usage]:
        return {task.id: usage.task_usage(task, self._traffic[task.id]) for task in self.tasks}

    @cached_property
    def splits(self) -> dict[str, timing.Split]:
        if self.run.kind == "land":  # its attempts, and their times, are another run's
            return {task.id: timing.Split() for task in self.tasks}
        return {task.id: timing.split(task, self._traffic[task.id], self._now) for task in self.tasks}

    @cached_property
    def _now(self) -> float | None:
        return time.time() if self.run.state == "running" else None

    @property
    def pools(self) -> list[PoolUse]:
        return [] if self.run.kind == "land" else uses(self.run, self.tasks, self._now)

    @cached_property
    def startup(self) -> timing.Startup | None:
        return None if self.run.kind == "land" else timing.startup(self.tasks)

    @property
    def total(self) -> usage.Usage:
        return usage.total(self.usages.values())

    @property
    def intervals(self) -> list[timing.Interval]:
        return timing.intervals(self.requests, self.run.started)

    @property
    def peaks(self) -> timing.Peaks:
        return timing.peaks([] if self.run.kind == "land" else self.tasks, self.loads)

    def document(self) -> dict[str, Any]:
        """The JSON of `run` and `report`."""
        run = self.run
        return {
            "version": 1,
            "run": run.id,
            "kind": run.kind,
            "state": run.state,
            "isolation": run.isolation,
            "base": run.base,
            "head": run.head,
            "target": run.target,
            "obstacle": run.obstacle,
            "check": run.check,
            "checks": run.checks,
            "started": run.started,
            "ended": run.ended,
            "notes": run.notes,
            "jobs": run.jobs or "auto",
            "jobs_decisions": msgspec.to_builtins(self.decisions),
            "gateway": run.gateway,
            **self.total.document(),
            "intervals": [asdict(interval) for interval in self.intervals],
            "peak": self.peaks._asdict(),
            "startup": self.startup and self.startup.document(),
            "pools": [pool.document() for pool in self.pools],
            "maps": [found.document() for found in maps_of(self.tasks).values()],
            "tasks": [task_document(task, self.usages[task.id], self.splits[task.id]) for task in self.tasks],
        }


def snapshot(journal: Journal, name: str | None = None) -> Snapshot:
    live = holder(journal.folder) or ""  # asked first, or a run that ends meanwhile would look killed
    run = journal.find_run(name)
    tasks = journal.tasks(run.id)
    if run.state == "running" and run.id not in live + (holder(journal.folder) or ""):
        run.state = "interrupted"
        for task in tasks:
            if task.state in UNDER_WAY:
                task.state, task.reason = "cancelled", "the supervisor was killed"
    return load(journal, run, tasks)


def load(journal: Journal, run: RunRecord, tasks: list[TaskRecord]) -> Snapshot:
    """With the run's events."""
    requests, loads = journal.events(run.id, RequestRecord), journal.events(run.id, LoadRecord)
    return Snapshot(run, tasks, requests, loads, journal.events(run.id, JobsRecord))


def task_document(task: TaskRecord, used: usage.Usage, seconds: timing.Split) -> dict[str, Any]:
    last = task.last or AttemptRecord(0, "")
    saved = task.last_saved
    return {
        "id": task.id,
        "map": task.map,
        "pool": task.pool,
        "state": task.state,
        "reason": task.reason,
        "attempts": len(task.attempts),
        "commit": task.commit,
        "branch": task.branch,
        "saved": saved.saved if saved else None,
        "summary": last.summary,
        "violations": [{"path": v.path, "change": v.change, "owner": v.owner} for v in last.violations],
        "discarded": last.discarded,
        "notes": last.notes,
        "gates": [{"command": gate.command, "passed": not gate.failure} for gate in last.gates],
        "hold": msgspec.to_builtins(task.holds[-1]) if task.holds else None,
        "started": last.started,
        "ended": last.ended,
        "peak_rss_bytes": last.peak_rss_bytes,
        "startup_seconds": None if last.startup is None else round(last.startup, 3),
        "warm": last.warm,
        **used.document(),
        "seconds": seconds.document(),
    }
