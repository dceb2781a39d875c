"""What the page asks for on demand: a task's account, a diff, and the owners."""

from boundary.problems import Problem
from supervisor.dashboard.overview import Document, decisions, notes_of, violations
from supervisor.dashboard.steering import actions, landing_branch
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch_head
from supervisor.git.repository import Repository
from supervisor.journal.logs import tail
from supervisor.journal.queue import Waiting, waiting
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.planning.policy import load_ownership
from supervisor.reports.documents import account_document
from supervisor.reports.logs import logs_of
from supervisor.reports.remarks import task_argument
from supervisor.reports.snapshot import Snapshot, snapshot
from supervisor.reports.task_account import earlier_verdict, strays, verdict
from supervisor.reports.work import Work, without_discarded, work_of

_LOG_ROWS = 500
_MOST_VIOLATIONS = 200
_MOST_DIFF_ROWS = 5_000
_MOST_DIFF_CHARACTERS = 1_000_000


def attempt_details(repo: Repository, journal: Journal, run: str, name: str, number: int | None) -> Document:
    """An earlier attempt has its own verdict and review, and nothing of what came after it."""
    now, task, attempt = _find(repo, journal, run, name, number)
    is_last = attempt.number == len(task.attempts)
    return {
        "title": task.title,
        "attempt": attempt.number,
        "attempts": [
            *(earlier_verdict(task, each).label for each in task.attempts[:-1]),
            *([verdict(now, task).label] if task.attempts else []),
        ],
        "scope": [*task.scope.owners, *(path.text for path in task.scope.load().paths)],
        "exclusive": task.scope.exclusive,
        **(_as_it_stands(repo, now, task) if is_last else _as_it_ended(task, attempt)),
        "saved": attempt.saved,
        "summary": attempt.summary,
        "notes": notes_of(attempt),
        "violations": violations(attempt, _MOST_VIOLATIONS),
        "violation_count": len(attempt.violations),
        "gates": [{"command": gate.command, "failure": gate.failure} for gate in attempt.gates],
        "logs": [
            log._asdict() | {"lines": tail(journal.folder / log.name, _LOG_ROWS, width=2_000)}
            for log in logs_of(attempt)
        ],
    }


def _as_it_stands(repo: Repository, now: Snapshot, task: TaskRecord) -> Document:
    offered = actions(now, task)
    return {
        **account_document(now, task, now.name_in_commands),
        "state": task.state,
        "reason": task.reason,
        "waits_for": [wait._asdict() for wait in now.waits_for(task)],
        "commit": task.commit,
        "branch": task.branch,
        "decisions": decisions(task.holds),
        "messages": [message.text for message in task.messages],
        "actions": offered,
        "may_start": now.needs_resuming(task),
        "has_work": task.last_saved is not None,
        "to_land": _to_land(repo, now, task) if "land" in offered else None,
    }


def _as_it_ended(task: TaskRecord, attempt: AttemptRecord) -> Document:
    return {
        **earlier_verdict(task, attempt)._asdict(),
        "next_steps": [],
        "state": attempt.state,
        "reason": attempt.reason,
        "waits_for": [],
        "commit": None,
        "branch": None,
        "decisions": decisions(hold for hold in task.holds if hold.attempt == attempt.number),
        "messages": [message.text for message in task.messages[: attempt.heard]],
        "actions": [],
        "may_start": False,
        "has_work": False,
        "to_land": None,
    }


def _to_land(repo: Repository, now: Snapshot, task: TaskRecord) -> Document | None:
    if not (work := task.last_saved):
        return None
    found = strays(work) if task.state != "landed" else []
    return {
        "attempt": work.number,
        "branch": landing_branch(repo, now.run),
        "strays": len(found),
        "may_allow": sum(stray.rule != "config" for stray in found),
    }


def _find(
    repo: Repository, journal: Journal, run: str, name: str, number: int | None
) -> tuple[Snapshot, TaskRecord, AttemptRecord]:
    now = snapshot(repo, journal, run)
    task = next((it for it in now.tasks if it.id == name), None) or journal.find_task(name, run)[1]
    if number is None:
        return now, task, task.last or AttemptRecord(0, "")
    if not 1 <= number <= len(task.attempts):
        raise SuperviseError(f"{task.id} has no attempt {number}")
    return now, task, task.attempts[number - 1]


def saved_diff(repo: Repository, journal: Journal, run: str, name: str, number: int | None) -> Document:
    now, task, attempt = _find(repo, journal, run, name, number)
    if not (work := work_of(repo, now.run.id, task, attempt)):
        is_at_work = task.state == "running" and attempt is task.last
        raise SuperviseError(
            "its work so far cannot be read now"
            if is_at_work
            else f"no work of this attempt of {name} is saved"
        )
    return _diff(repo, work, now.run.id, name, attempt)


def held(journal: Journal, run: str, name: str, subject: str) -> Waiting:
    for entry in waiting(journal):
        if (entry.run.id, entry.task.id, entry.hold.subject) == (run, name, subject):
            return entry
    raise SuperviseError(f"what was shown of {name} no longer waits for a decision", "look at it again")


def held_diff(repo: Repository, journal: Journal, run: str, name: str, subject: str) -> Document:
    """Of exactly the tree that a decision on `subject` is about."""
    entry = held(journal, run, name, subject)
    if entry.hold.commit is None or entry.task.last is None:
        raise SuperviseError(f"{name} awaits approval to start, so it has no diff")
    work = without_discarded(repo, entry.task.last, entry.hold.commit)
    return _diff(repo, work, run, name, entry.task.last)


def _diff(repo: Repository, work: Work, run: str, task: str, attempt: AttemptRecord) -> Document:
    text = patch_head(repo.git, work.old, work.new, _MOST_DIFF_CHARACTERS)
    lines = text[:_MOST_DIFF_CHARACTERS].split("\n")
    cut = len(text) > _MOST_DIFF_CHARACTERS or len(lines) > _MOST_DIFF_ROWS
    command = f"supervise show --attempt {attempt.number} {task_argument(task, run)}"
    return {"title": work.title, "lines": lines[:_MOST_DIFF_ROWS], "cut": cut, "command": command}


def owners(repo: Repository) -> Document:
    problems: list[Problem] = []
    ownership, _ = load_ownership(repo, problems)
    return {
        "problems": [str(problem) for problem in problems],
        "owners": [
            {"name": name, "paths": [path.text for path in owner.paths], "depends_on": owner.depends_on}
            for name, owner in ownership.owners.items()
        ],
    }
