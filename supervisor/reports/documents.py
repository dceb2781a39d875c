"""A run and its tasks as JSON. Its commands always name the run, since it may be read much later."""

from dataclasses import asdict
from typing import Any

import msgspec

from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.reports.checks import uses as check_uses
from supervisor.reports.checks import waited_seconds
from supervisor.reports.maps import maps_of
from supervisor.reports.run_account import remarks
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.task_account import next_steps, resume_command, verdict

#: The JSON of a repository in which nothing has been run.
NO_RUN: dict[str, Any] = {"version": 1, "run": None, "tasks": []}


def run_document(now: Snapshot) -> dict[str, Any]:
    """The JSON of `run`, `report`, `status`, `wait` and `land`."""
    run = now.run
    return {
        "version": 1,
        "run": run.id,
        "kind": run.kind,
        "state": run.state,
        "remarks": [remark.document() for remark in remarks(now, resume_command(run.id))],
        "isolation": run.isolation,
        "base": run.base,
        "head": run.head,
        "target": run.target,
        "obstacle": run.obstacle,
        "error": run.error,
        "check": run.check,
        "named_checks": run.named_checks,
        "checks": run.checks,
        "check_times": [use.document() for use in check_uses(now.checks)],
        "waited_for_checks_seconds": (waited := waited_seconds(now.checks)) and round(waited, 3),
        "started": run.started,
        "ended": run.ended,
        "notes": run.notes,
        "failed_guests": run.failed_guests,
        "jobs": run.jobs or "auto",
        "jobs_decisions": msgspec.to_builtins(now.decisions),
        "gateway": run.gateway,
        **now.total.document(),
        "intervals": [asdict(interval) for interval in now.intervals],
        "peak": now.peaks._asdict(),
        "startup": now.startup and now.startup.document(),
        "pools": [pool.document() for pool in now.pools],
        "maps": [found.document() for found in maps_of(now.tasks).values()],
        "tasks": [task_document(part, task) for part, task in now.everything],
    }


def task_document(run: Snapshot, task: TaskRecord) -> dict[str, Any]:
    last = task.last or AttemptRecord(0, "")
    saved = task.last_saved
    return {
        "id": task.id,
        "run": run.run.id,
        "map": task.map,
        "pool": task.pool,
        "state": task.state,
        "reason": task.reason,
        **account_document(run, task, run.run.id),
        "attempts": len(task.attempts),
        "commit": task.commit,
        "branch": task.branch,
        "delivered": task.id in run.delivered,
        "waits_for": [wait._asdict() for wait in run.waits_for(task)],
        "question": task.question.text if task.question else None,
        "asks_for": task.question.paths if task.question else [],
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
        "worker": last.worker,
        **run.usages[task.id].document(),
        "seconds": run.splits[task.id].document(),
    }


def account_document(now: Snapshot, task: TaskRecord, run: str | None) -> dict[str, Any]:
    """The keys that are words for a person. `run` is the id that its commands name."""
    steps = [step.document() for step in next_steps(now, task, run)]
    return verdict(now, task)._asdict() | {"next_steps": steps}
