"""The document that the page polls: the queue, the receipts, the list of runs, and one run."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from boundary.verdict import explain
from boundary.words import abridged
from supervisor.dashboard.spans import spans
from supervisor.git.repository import Repository
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.queue import Waiting, waiting
from supervisor.journal.records import AttemptRecord, Hold, Question, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports import run_account, usage
from supervisor.reports.documents import account_document
from supervisor.reports.maps import maps_of
from supervisor.reports.snapshot import Snapshot, snapshot, with_guests
from supervisor.reports.task_account import verdict

Document = dict[str, Any]

_MOST_BARS = 60
_WIDTHS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
#: For each task. An agent that strays may do so in thousands of files.
_MOST_VIOLATIONS = 20


@dataclass
class _Bar:
    requests: int = 0
    rate_limited: int = 0
    cost_usd: float = 0.0


def overview(repo: Repository, journal: Journal, name: str | None, receipts: list[Document]) -> Document:
    """`name` is a run's id, or None for the newest."""
    runs = journal.runs()
    shown = with_guests(repo, journal, name) if runs or name else None
    wanted = {each["run"] for each in receipts if not each["dismissed"]} & {run.id for run in runs}
    looks = {run: shown if shown and shown.run.id == run else snapshot(repo, journal, run) for run in wanted}
    return {
        "repository": repo.root.name,
        "runs": [{"id": run.id, "kind": run.kind, "started": run.started} for run in runs],
        "waiting": [_waiting(entry) for entry in waiting(journal)],
        "receipts": [_followed(each, looks.get(each["run"])) for each in receipts],
        "run": shown and _run(shown),
    }


def _followed(receipt: Document, now: Snapshot | None) -> Document:
    """The receipt, with how its task stands now."""
    tasks = now.tasks if now and not receipt["dismissed"] else ()
    task = next((task for task in tasks if task.id == receipt["task"]), None)
    if not now or not task:
        return receipt | {"now": None}
    account = account_document(now, task, now.name_in_commands)
    return receipt | {"now": account | {"may_start": now.needs_resuming(task)}}


def decisions(holds: Iterable[Hold]) -> list[Document]:
    return [{"attempt": h.attempt, "decision": h.decision, "comment": h.comment} for h in holds if h.decision]


def notes_of(attempt: AttemptRecord) -> list[str]:
    discarded = f"Left out, as ownership.yaml discards it: {abridged(attempt.discarded, _MOST_VIOLATIONS)}"
    return [discarded, *attempt.notes] if attempt.discarded else attempt.notes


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
        "question": task.question and task.question.text,
        "asks_for": task.question.paths if task.question else [],
        "summary": result and result.summary,
        "decisions": decisions(task.holds),
        "messages": [message.text for message in task.messages],
        "notes": notes_of(result) if result else [],
        "gates": [{"command": g.command, "failure": g.failure} for g in result.gates] if result else [],
    }


def _run(now: Snapshot) -> Document:
    run = now.run
    stopped = None if run.state == "running" else run.ended or _last_sign(now)
    tasks = [task for part in (now, *now.guests) for task in _tasks(part, run.started, stopped)]
    return {
        "id": run.id,
        "kind": run.kind,
        "state": run.state,
        "label": run_account.label(now),
        # The queue is on the page.
        "remarks": [it.document() for it in run_account.remarks(now) if it.command != run_account.REVIEW],
        "started": run.started,
        "stopped": stopped,
        "target": run.target,
        "isolation": run.isolation,
        "jobs": run.jobs or (now.decisions[-1].jobs if now.decisions else None),
        "gateway": run.gateway,
        "notes": [*filter(None, [run.obstacle]), *run.notes],
        "obstacle": run.obstacle,
        "usage": now.total.document(),
        "traffic": traffic(now.requests, run.started),
        "pools": [pool.document() for pool in now.pools],
        "checks": [
            {"start": c.started, "end": c.ended, "failure": c.failure, "name": c.name, "log": c.log}
            for c in now.checks
            if c.has_verdict
        ],
        "tasks": tasks,
    }


def _tasks(now: Snapshot, since: float, stopped: float | None) -> Iterator[Document]:
    """Of a guest's time, only what came `since` the start of the run that is shown."""
    requests = usage.by_attempt(now.requests)
    names = {
        item: name for found in maps_of(now.tasks).values() for item, name in found.short_names().items()
    }
    for task in now.tasks:
        found = spans(task, requests, stopped) if now.worked else []
        recent = [span for span in found if since == now.run.started or span.end is None or span.end > since]
        yield _task(now, task) | {"name": names.get(task.id, task.id), "spans": recent}


def _task(now: Snapshot, task: TaskRecord) -> Document:
    last = task.last or AttemptRecord(0, "")
    return {
        "id": task.id,
        "run": now.run.id,
        "map": task.map,
        "branch": task.branch,
        "title": task.title,
        "state": task.state,
        **verdict(now, task)._asdict(),
        "reason": task.reason,
        "owners": task.scope.owners,
        "exclusive": task.scope.exclusive,
        "attempts": len(task.attempts),
        "cost_usd": now.usages[task.id].cost_usd,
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
