"""The document that the page polls: the queue, the list of runs, and one run."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from boundary.verdict import explain
from supervisor.dashboard.spans import spans
from supervisor.git.repository import Repository
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.queue import Waiting, waiting
from supervisor.journal.records import AttemptRecord, Question, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports import usage
from supervisor.reports.snapshot import Snapshot, snapshot

Document = dict[str, Any]

_MOST_BARS = 60
_WIDTHS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
#: For each task. A child that strays may do so in thousands of files.
_MOST_VIOLATIONS = 20


@dataclass
class _Bar:
    requests: int = 0
    rate_limited: int = 0
    cost_usd: float = 0.0


def overview(repo: Repository, journal: Journal, name: str | None) -> Document:
    """`name` is a run's id, or None for the newest."""
    runs = journal.runs()
    shown = snapshot(repo, journal, name) if runs or name else None
    return {
        "runs": [{"id": run.id, "kind": run.kind, "started": run.started} for run in runs],
        "waiting": [_waiting(entry) for entry in waiting(journal)],
        "run": shown and _run(shown),
    }


def violations(attempt: AttemptRecord, most: int) -> list[Document]:
    return [
        {"path": v.path, "change": v.change, "owner": v.owner, "why": explain(v.rule, v.owner)}
        for v in attempt.violations[:most]
    ]


def _asked(question: Question) -> str:
    return question.text + (f"\n\nIt asks for: {', '.join(question.paths)}" if question.paths else "")


def _waiting(entry: Waiting) -> Document:
    task, hold = entry.task, entry.hold
    result = task.last if hold.kind == "result" else None
    return {
        "run": entry.run.id,
        "task": task.id,
        "title": task.title,
        "reason": task.reason,
        "kind": hold.kind,
        "subject": hold.subject,
        "since": hold.since,
        "attempt": hold.attempt,
        "command": _asked(task.question) if task.question else hold.command,
        "summary": result and result.summary,
        "notes": result.notes if result else [],
        "gates": [{"command": g.command, "failure": g.failure} for g in result.gates] if result else [],
    }


def _run(now: Snapshot) -> Document:
    run = now.run
    requests = usage.by_attempt(now.requests)
    stopped = None if run.state == "running" else run.ended or _last_sign(now)
    tasks = [
        _task(task, now.usages[task.id]) | {"spans": spans(task, requests, stopped) if now.worked else []}
        for task in now.tasks
    ]
    return {
        "id": run.id,
        "kind": run.kind,
        "state": run.state,
        "started": run.started,
        "stopped": stopped,
        "target": run.target,
        "isolation": run.isolation,
        "jobs": run.jobs or (now.decisions[-1].jobs if now.decisions else None),
        "gateway": run.gateway,
        "notes": [*filter(None, [run.obstacle]), *run.notes],
        "usage": now.total.document(),
        "traffic": traffic(now.requests, run.started),
        "pools": [pool.document() for pool in now.pools],
        "checks": [
            {"start": c.started, "end": c.ended, "failure": c.failure} for c in now.checks if c.has_verdict
        ],
        "tasks": tasks,
    }


def _task(task: TaskRecord, used: usage.Usage) -> Document:
    last = task.last or AttemptRecord(0, "")
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "reason": task.reason,
        "owners": task.scope.owners,
        "exclusive": task.scope.exclusive,
        "attempts": len(task.attempts),
        "cost_usd": used.cost_usd,
        "violations": violations(last, _MOST_VIOLATIONS),
        "violation_count": len(last.violations),
    }


def _last_sign(now: Snapshot) -> float:
    """A run that was killed has no recorded end."""
    marks = [m for t in now.tasks for a in t.attempts for m in (a.admitted, a.started, a.ended, a.settled)]
    events = [event.time for event in now.loads] + [event.time for event in now.requests]
    return max([now.run.started, *filter(None, marks), *events, *(check.ended for check in now.checks)])


def traffic(requests: Sequence[RequestRecord], origin: float) -> Document | None:
    """Requests in equal stretches of a round length, from `origin` to the last one."""
    if not requests:
        return None
    extent = max(0.0, max(request.time for request in requests) - origin)
    hours = 3600 * (math.floor(extent / 3600 / _MOST_BARS) + 1)
    width = next((width for width in _WIDTHS if extent / width < _MOST_BARS), hours)
    bars = [_Bar() for _ in range(int(extent // width) + 1)]
    for request in requests:
        bar = bars[int(max(0.0, request.time - origin) // width)]
        bar.requests += 1
        bar.rate_limited += usage.is_rate_limited(request)
        bar.cost_usd += request.cost_usd or 0.0
    return {"seconds": width, "bars": [asdict(bar) for bar in bars]}
