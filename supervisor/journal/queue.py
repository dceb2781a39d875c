"""What waits for a person, across all runs."""

from typing import NamedTuple

import msgspec

from supervisor.journal.causes import KILLED, AnyCause, AwaitsPerson, Stopped
from supervisor.journal.lock import holder
from supervisor.journal.records import Hold, RunRecord, TaskRecord
from supervisor.journal.store import Journal


class Waiting(NamedTuple):
    run: RunRecord
    task: TaskRecord
    hold: Hold


def waiting(journal: Journal) -> list[Waiting]:
    """Oldest first."""
    found = journal.tasks_in("held", "checking")
    held = [(run, task) for run, task in found if task.state == "held"]
    cut_off = [(run, task) for run, task in found if task.has_unconfirmed_approval]
    if cut_off and not holder(journal.folder):
        held += ((run, after_a_kill(task)) for run, task in cut_off)
    runs = {run.id: run for run in journal.runs()} if held else {}
    return sorted(
        (Waiting(runs[run], task, task.holds[-1]) for run, task in held), key=lambda w: w.hold.since
    )


def cause_if_cut_short(task: TaskRecord, cause: AnyCause) -> AnyCause:
    """An approval that was never confirmed to its sender is withdrawn, so the work is in the queue again."""
    if task.stopping:
        return Stopped()
    return AwaitsPerson(f"awaits review again ({cause.reason})") if task.has_unconfirmed_approval else cause


def after_a_kill(task: TaskRecord) -> TaskRecord:
    """A task that was under way, to be shown as the next supervisor will record it."""
    cause = cause_if_cut_short(task, KILLED)
    return msgspec.structs.replace(task, state=cause.state, reason=cause.reason, cause=cause)
