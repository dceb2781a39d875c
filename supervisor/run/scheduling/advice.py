"""Telling the user that a run's tasks will mostly wait for each other's scopes."""

from collections.abc import Sequence

from boundary.ownership import Ownership
from boundary.words import count
from supervisor.config.tasks import Task, Workload
from supervisor.run.scheduling.schedule import Schedule

_MOST_TASKS = 200  # the first so many stand for the run, so that it does not start later for this
_JOBS_FOR_AUTO = 8


def overlap_advice(
    tasks: Sequence[Task], workload: Workload, ownership: Ownership, jobs: int | None
) -> list[str]:
    """A note, if `--overlap merge` would save a third of the rounds or more."""
    waiting = tasks[:_MOST_TASKS]
    merging = [task.under("merge") for task in waiting]
    if (
        len(waiting) < 2
        or jobs == 1
        or [it.held_scope for it in merging] == [it.held_scope for it in waiting]
    ):
        return []
    if (now := _rounds(waiting, workload, ownership, jobs or _JOBS_FOR_AUTO)) < 2:
        return []
    then = _rounds(merging, workload, ownership, jobs or _JOBS_FOR_AUTO)
    if 2 * now < 3 * then:
        return []
    which = f"the first {len(waiting)} tasks" if len(tasks) > len(waiting) else count(len(tasks), "task")
    pace = "one at a time" if now == len(waiting) else f"in {now} rounds"
    faster = "together" if then == 1 else f"in {then} rounds"
    return [
        f"{which} will run {pace}, as their scopes overlap or depend on each other; "
        f"`--overlap merge` runs them {faster}, and merges their work"
    ]


def _rounds(tasks: Sequence[Task], workload: Workload, ownership: Ownership, jobs: int) -> int:
    """If all took equally long, and succeeded."""
    schedule, rounds = Schedule(tasks, ownership, workload.pools, workload.dependencies), 0
    while wave := schedule.start(jobs):
        rounds += 1
        for task in wave:
            schedule.settle(task.id, succeeded=True)
    return rounds
