"""What would wait for what, if every task succeeded and took equally long."""

from collections.abc import Mapping
from itertools import islice
from typing import Literal, NamedTuple

from boundary.ownership import Ownership
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.run.scheduling.schedule import Schedule, Wait

_MOST_REASONS = 10


class Forecast(NamedTuple):
    task: Task
    waits: list[Wait]


def forecast(
    tasks: tuple[Task, ...],
    ownership: Ownership,
    pools: Mapping[str, PoolSpec] | None = None,
    dependencies: Literal["wait", "ignore"] = "wait",
) -> list[Forecast]:
    """In starting order, with job slots to spare. The latest of the tasks waited for comes first."""
    schedule = Schedule(tasks, ownership, pools, dependencies)
    earlier: list[str] = []
    result = []
    latest_in_pool: dict[str | None, str] = {}
    while wave := schedule.start(len(tasks)):
        for task in wave:
            waits = list(islice(schedule.reasons(task.id, earlier), _MOST_REASONS))
            if earlier and not waits:
                ahead = latest_in_pool.get(task.pool) if task.pool else None
                why = f"pool {task.pool} is full" if ahead else "a task that comes first is waiting"
                waits = [Wait(ahead or earlier[0], why)]
            result.append(Forecast(task, waits))
            schedule.settle(task.id, succeeded=True)
        latest_in_pool |= {task.pool: task.id for task in wave}
        earlier[:0] = (task.id for task in wave)
    return result
