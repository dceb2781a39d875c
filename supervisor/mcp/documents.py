"""What a lead agent is told: the JSON of the command line, less what would only fill its context."""

import contextlib
from typing import Any

from boundary.words import count
from supervisor.agents.steps.log_end import readable_tail
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch_head
from supervisor.git.repository import Repository
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.store import Journal
from supervisor.reports.documents import task_document
from supervisor.reports.snapshot import Snapshot, snapshot
from supervisor.reports.task_account import earlier_verdict
from supervisor.reports.work import work_of

Document = dict[str, Any]

_OF_A_TASK = (
    *("id", "state", "reason", "summary", "attempts", "question", "asks_for", "waits_for"),
    *("label", "detail", "commit", "delivered", "discarded", "violations", "notes", "cost_usd", "cost_from"),
)
_MOST_TASKS = 100
_LONGEST_DIFF = 40_000  # characters
_LOG_LINES = 30


def of_run(now: Snapshot) -> Document:
    run, everything = now.run, now.everything
    if len(everything) > _MOST_TASKS:
        everything.sort(key=lambda it: (it[1].state in SUCCEEDED, it[1].state == "pending"))
    return {
        "version": 1,
        "run": run.id,
        "state": run.state,
        "target": run.target,
        "obstacle": run.obstacle,
        "error": run.error,
        "notes": run.notes,
        "tasks": [_brief(task_document(*each)) for each in everything[:_MOST_TASKS]],
        "tasks_left_out": max(0, len(everything) - _MOST_TASKS),
    }


def of_task(repo: Repository, name: str, number: int | None) -> Document:
    with contextlib.closing(Journal(repo.state_dir)) as journal:
        run, task = journal.find_task(name)
        now = snapshot(repo, journal, run.id)
    task = now.tasks[task.position]
    if number is not None and not 1 <= number <= len(task.attempts):
        raise SuperviseError(f"{name} had {count(len(task.attempts), 'attempt')}", "leave out the attempt")
    document = _brief(task_document(now, task)) | {"run": run.id}
    if not (attempt := task.last if number is None else task.attempts[number - 1]):
        return document
    if attempt is not task.last:
        document |= earlier_verdict(task, attempt)._asdict()
    work = work_of(repo, run.id, task, attempt)
    diff = patch_head(repo.git, work.old, work.new, _LONGEST_DIFF) if work else None
    logs = {"log": attempt.log, "check_log": attempt.check_log}
    return document | {
        "attempt": attempt.number,
        "diff": diff and diff[:_LONGEST_DIFF],
        "diff_is_cut": len(diff or "") > _LONGEST_DIFF,
        **{
            key: readable_tail(repo.state_dir / log, _LOG_LINES, str(repo.root)) if log else None
            for key, log in logs.items()
        },
    }


def _brief(task: Document) -> Document:
    return {key: task[key] for key in _OF_A_TASK}
