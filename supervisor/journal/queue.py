"""What waits for a person, across all runs."""

from typing import NamedTuple

from supervisor.journal.records import DecisionRecord, Hold, RunRecord, TaskRecord
from supervisor.journal.store import Journal

REJECTED = "a reviewer rejected it"


class Waiting(NamedTuple):
    run: RunRecord
    task: TaskRecord
    hold: Hold


def waiting(journal: Journal) -> list[Waiting]:
    """Oldest first."""
    held = journal.held()
    runs = {run.id: run for run in journal.runs()} if held else {}
    return sorted(
        (Waiting(runs[run], task, task.holds[-1]) for run, task in held), key=lambda w: w.hold.since
    )


def apply_decision(task: TaskRecord, decision: DecisionRecord) -> Hold:
    hold = task.holds[decision.hold]
    hold.decision = "approved" if decision.approved else "rejected"
    hold.until, hold.comment = decision.time, decision.comment
    return hold


def rejection(hold: Hold) -> str:
    return f"{REJECTED}: {hold.comment}" if hold.comment else REJECTED
