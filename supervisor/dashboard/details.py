"""What the page asks for on demand: a task's logs, a diff, and the owners."""

from boundary.problems import Problem
from supervisor.dashboard.overview import Document, violations
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch_head
from supervisor.git.repository import Repository
from supervisor.journal.logs import tail
from supervisor.journal.queue import Waiting, waiting
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.planning.policy import load_ownership

_LOG_ROWS = 500
_MOST_VIOLATIONS = 200
_MOST_DIFF_ROWS = 5_000
_MOST_DIFF_CHARACTERS = 1_000_000


def attempt_details(journal: Journal, run: str, name: str, number: int | None) -> Document:
    _, task = journal.find_task(name, run)
    attempt = _attempt(task, number)
    logs = [
        ("The agent's log", attempt.log),
        *((f"Gate: {gate.command}", gate.log) for gate in attempt.gates),
        ("The check's log", attempt.check_log),
    ]
    return {
        "attempt": attempt.number,
        "reason": task.reason if attempt is task.last or not task.attempts else attempt.reason,
        "scope": [*task.scope.owners, *(path.text for path in task.scope.load().paths)],
        "commit": task.commit,
        "branch": task.branch,
        "saved": attempt.saved,
        "summary": attempt.summary,
        "notes": attempt.notes,
        "violations": violations(attempt, _MOST_VIOLATIONS),
        "violation_count": len(attempt.violations),
        "gates": [{"command": gate.command, "failure": gate.failure} for gate in attempt.gates],
        "decisions": [{"decision": h.decision, "comment": h.comment} for h in task.holds if h.decision],
        "logs": [
            {"title": title, "lines": tail(journal.folder / log, _LOG_ROWS, width=2_000)}
            for title, log in logs
            if log
        ],
    }


def _attempt(task: TaskRecord, number: int | None) -> AttemptRecord:
    if number is None:
        return task.last or AttemptRecord(0, "")
    if not 1 <= number <= len(task.attempts):
        raise SuperviseError(f"{task.id} has no attempt {number}")
    return task.attempts[number - 1]


def saved_diff(repo: Repository, journal: Journal, run: str, name: str, number: int | None) -> Document:
    attempt = _attempt(journal.find_task(name, run)[1], number)
    commit = repo.lookup(attempt.saved) if attempt.saved else None
    if commit is None:
        raise SuperviseError(f"no work of this attempt of {name} is saved")
    return _diff(patch_head(repo.git, attempt.base, commit, _MOST_DIFF_CHARACTERS))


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
    return _diff(patch_head(repo.git, entry.task.last.base, entry.hold.commit, _MOST_DIFF_CHARACTERS))


def _diff(text: str) -> Document:
    lines = text[:_MOST_DIFF_CHARACTERS].split("\n")
    cut = len(text) > _MOST_DIFF_CHARACTERS or len(lines) > _MOST_DIFF_ROWS
    return {"lines": lines[:_MOST_DIFF_ROWS], "cut": cut}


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
