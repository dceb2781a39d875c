"""A run as it stands, for those who only look."""

from dataclasses import dataclass, field
from typing import Any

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
)
from supervisor.journal.store import Journal


@dataclass(frozen=True)
class Snapshot:
    run: RunRecord
    tasks: list[TaskRecord]
    requests: list[RequestRecord] = field(default_factory=list)
    loads: list[LoadRecord] = field(default_factory=list)
    decisions: list[JobsRecord] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        done = self.run.state == "finished" and self.run.obstacle is None
        return done and all(task.state in SUCCEEDED for task in self.tasks)

    def document(self) -> dict[str, Any]:
        """The JSON of `run` and `report`."""
        run = self.run
        return {
            "version": 1,
            "run": run.id,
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
            "tasks": [task_document(task) for task in self.tasks],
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


def task_document(task: TaskRecord) -> dict[str, Any]:
    last = task.last or AttemptRecord(0, "")
    saved = task.last_saved
    return {
        "id": task.id,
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
        "started": last.started,
        "ended": last.ended,
        "peak_rss_bytes": last.peak_rss_bytes,
        "requests": None,
        "tokens": None,
        "cost_usd": None,
    }
