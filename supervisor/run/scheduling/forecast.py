"""What would wait for what, if every task succeeded and took equally long."""

import heapq
from collections.abc import Mapping
from itertools import groupby, islice
from typing import Literal, NamedTuple

from boundary.overlaps import KeyIndex
from boundary.ownership import Ownership
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.journal.records import Wait
from supervisor.run.scheduling.pools import staggered
from supervisor.run.scheduling.schedule import MOST_WAITS, Schedule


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
    earlier = KeyIndex[str]()
    result = []
    latest, latest_in_pool = None, dict[str | None, str]()
    listed, awaited = None, list[str]()
    while wave := schedule.start(len(tasks)):
        just_started: dict[str, str] = {}
        for task in wave:
            if listed != (task.needs, task.after):  # the items of a map share theirs
                listed = task.needs, task.after
                known = earlier.serial.keys() & {*task.needs, *task.after}
                awaited = heapq.nlargest(MOST_WAITS, known, key=earlier.serial.__getitem__)
            near = earlier.find(schedule.footprint(task.id).probes(task.irreversible))
            both = heapq.merge(awaited, near, key=earlier.serial.__getitem__, reverse=True)
            waits = list(islice(schedule.reasons(task.id, (name for name, _ in groupby(both))), MOST_WAITS))
            if latest and not waits:
                ahead = latest_in_pool.get(task.pool) if task.pool else None
                why = f"pool {task.pool} is full" if ahead else "a task that comes first is waiting"
                waits = [Wait(ahead or latest, why)]
            if pools and task.pool and pools[task.pool].stagger:
                if before := just_started.get(task.pool):
                    waits = [Wait(before, staggered(task.pool, pools[task.pool])), *waits][:MOST_WAITS]
                just_started[task.pool] = task.id
            result.append(Forecast(task, waits))
            schedule.settle(task.id, succeeded=True)
        latest = wave[0].id
        latest_in_pool |= {task.pool: task.id for task in wave}
        for task in reversed(wave):
            earlier.add(task.id, schedule.footprint(task.id).marks(task.irreversible))
    return result
