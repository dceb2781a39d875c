"""What waits for a person, across all runs."""

from typing import NamedTuple

from supervisor.journal.records import Hold, RunRecord, TaskRecord
from supervisor.journal.store import Journal


class Waiting(NamedTuple):
    run: RunRecord
    task: TaskRecord
    hold: Hold


def waiting(journal: Journal) -> list[Waiting]:
    """Oldest first."""
    held = journal.tasks_in("held")
    runs = {run.id: run for run in journal.runs()} if held else {}
    return sorted(
        (Waiting(runs[run], task, task.holds[-1]) for run, task in held), key=lambda w: w.hold.since
    )
