"""What would wait for what, if every task succeeded and took equally long."""

from itertools import islice
from typing import NamedTuple

from boundary.ownership import Ownership
from supervisor.config.tasks import Task
from supervisor.run.schedule import Schedule, Wait

_MOST_REASONS = 10


class Forecast(NamedTuple):
    task: Task
    waits: list[Wait]


def forecast(tasks: tuple[Task, ...], ownership: Ownership) -> list[Forecast]:
    """In starting order, with slots to spare. The latest of the tasks waited for comes first."""
    schedule = Schedule(tasks, ownership)
    earlier: list[str] = []
    result = []
    while wave := schedule.start(len(tasks)):
        for task in wave:
            result.append(Forecast(task, list(islice(schedule.reasons(task.id, earlier), _MOST_REASONS))))
            schedule.settle(task.id, succeeded=True)
        earlier[:0] = (task.id for task in wave)
    return result
