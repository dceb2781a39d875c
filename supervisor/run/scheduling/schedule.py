"""Which task starts next. Pure: no process, no clock."""

import bisect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from boundary.ownership import Ownership
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.run.scheduling.footprint import Footprint
from supervisor.run.scheduling.pools import Pools


class Wait(NamedTuple):
    task: str
    why: str


class Schedule:
    """A task takes its scope and its slots together, frees the slots first, and the scope when settled.

    Whenever no scope is held, the first task whose `needs` are met starts, so there is no deadlock.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        ownership: Ownership,
        pools: Mapping[str, PoolSpec] | None = None,
        dependencies: Literal["wait", "ignore"] = "wait",
    ) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.pools = Pools(pools or {}, tasks)
        scopes = {task.scope for task in tasks}
        by_scope = {scope: Footprint(scope, ownership, dependencies == "wait") for scope in scopes}
        self._footprints = {task.id: by_scope[task.scope] for task in tasks}
        self._maps = {task.id: task.item.map for task in tasks if task.item}
        self._priority = {task.id: self.pools.priority(task.pool) for task in tasks}
        self._lowest = min(self._priority.values(), default=0)
        self._pending = sorted(_dependencies_first(self._footprints), key=lambda name: -self._priority[name])
        self._rank = {name: rank for rank, name in enumerate(self._pending)}
        self._unmet = {task.id: {*task.needs, *task.after} & self.tasks.keys() for task in tasks}
        self._waiters: dict[str, list[str]] = {task.id: [] for task in tasks}
        for name, unmet in self._unmet.items():
            for other in unmet:
                self._waiters[other].append(name)
        self._holders: set[str] = set()
        self._alone = {task.id for task in tasks if task.irreversible}
        #: Holders that wait for a person, and so may never move on.
        self.resting: set[str] = set()
        self._blocked_by: dict[str, str] = {}
        self._set_aside: set[str] = set()
        self.running: set[str] = set()

    @property
    def pending(self) -> Sequence[str]:
        return self._pending

    def start(self, jobs: int, admit: Callable[[Task], bool] = lambda task: True) -> list[Task]:
        """Takes as many tasks as may start now. `admit` has the last word on each."""
        started: list[Task] = []
        while len(self.running) < jobs:
            task = next(filter(admit, self._candidates(jobs)), None)
            if task is None:
                break
            self.hold(task.id)
            self.running.add(task.id)
            self.pools.took_slot(task.id)
            started.append(task)
        return started

    def _candidates(self, jobs: int) -> Iterator[Task]:
        has_slot = self.pools.offer(jobs - len(self.running))

        def may_start(pool: str | None, name: str) -> bool:
            return self.tasks[name].pool == pool and has_slot(name)

        for pool in self.pools.contenders():
            yield from self._startable(partial(may_start, pool), self.pools.priority(pool))
        if self._holders <= self.resting:  # nothing would ever free a slot, so none is kept
            yield from self._startable(lambda name: True)

    def short_of_slots(self, jobs: int, among: Callable[[str], bool]) -> Iterator[Task]:
        """The tasks that lack nothing but a slot, of their pool or of the run."""
        has_slot = self.pools.offer(jobs - len(self.running))
        return self._startable(lambda name: among(name) and not has_slot(name))

    def short_of_jobs(self, jobs: int) -> Iterator[Task]:
        """The tasks that more job slots would let start."""
        return self.short_of_slots(jobs, lambda name: not self.pools.is_full(self.tasks[name].pool))

    def _startable(self, wanted: Callable[[str], bool], down_to: float = -math.inf) -> Iterator[Task]:
        """The wanted tasks whose scope is free, and that would not get in the way of one that comes first."""
        passed_over: dict[frozenset[str], Footprint] = {}
        # The first in line of each pool. Lesser tasks keep off its scope, or they could hold it forever.
        urgent: dict[str | None, str] = {}
        for name in self._pending:
            if self._unmet[name] or name in self._set_aside:
                continue
            footprint, priority = self._footprints[name], self._priority[name]
            if priority < down_to:
                return
            if wanted(name) and not (
                self._is_blocked(name)
                or any(map(footprint.follows, passed_over.values()))
                or any(self._priority[one] > priority and self._clash(name, one) for one in urgent.values())
            ):
                yield self.tasks[name]
                continue
            passed_over[footprint.owners] = footprint
            if priority > self._lowest:
                urgent.setdefault(self.tasks[name].pool, name)

    def _is_blocked(self, name: str) -> bool:
        if self._blocked_by.get(name) in self._holders:
            return True
        for holder in self._holders:
            if self._clash(holder, name):
                self._blocked_by[name] = holder
                return True
        return False

    def _clash(self, name: str, other: str) -> str | None:
        if name in self._alone or other in self._alone:
            return "an irreversible task runs alone"
        if name in self._maps and self._maps[name] == self._maps.get(other):
            return None
        return self._footprints[name].clash(self._footprints[other])

    def hold(self, name: str) -> None:
        """Gives a task its scope but no slot, as when its work was done earlier."""
        self._dequeue(name)
        self._holders.add(name)

    def _dequeue(self, name: str) -> None:
        self._pending.remove(name)
        self.pools.dequeued(name)

    def set_aside(self, name: str) -> None:
        """The task stays pending for the rest of the run, and nothing is kept for it."""
        self._set_aside.add(name)
        self.pools.set_aside(name)

    def free_slot(self, name: str) -> None:
        if name in self.running:
            self.running.remove(name)
            self.pools.freed_slot(name)

    def retry(self, name: str) -> None:
        self.free_slot(name)
        self._holders.remove(name)
        self.pools.queued(name)
        bisect.insort(self._pending, name, key=self._rank.__getitem__)

    def settle(self, name: str, succeeded: bool) -> list[Wait]:
        """Returns the tasks that can now never start, each with the need that failed."""
        skipped: list[Wait] = []
        self.free_slot(name)
        self.pools.settled(name)
        if name in self._holders:
            self._holders.remove(name)
        elif name in self._pending:
            self._dequeue(name)
        frontier = [name]
        for settled in frontier:
            for waiter in self._waiters[settled]:
                self._unmet[waiter].discard(settled)
                if not succeeded and settled in self.tasks[waiter].needs and waiter in self._pending:
                    self._dequeue(waiter)
                    skipped.append(Wait(waiter, settled))
                    frontier.append(waiter)
        return skipped

    def reasons(self, name: str, earlier: Sequence[str]) -> Iterator[Wait]:
        """Which of `earlier` the task has to wait for."""
        task = self.tasks[name]
        for other in earlier:
            if other in task.needs or other in task.after:
                yield Wait(other, "listed in 'needs'" if other in task.needs else "listed in 'after'")
            elif why := self._clash(name, other):
                yield Wait(other, why)


def _dependencies_first(footprints: dict[str, Footprint]) -> list[str]:
    """File order, but a task moves up to just before the first that depends on it."""
    first: dict[frozenset[str], tuple[int, Footprint]] = {}
    for index, footprint in enumerate(footprints.values()):
        first.setdefault(footprint.owners, (index, footprint))
    wanted_at = {
        owners: min((index for index, other in first.values() if other.follows(own)), default=len(footprints))
        for owners, (_, own) in first.items()
    }
    keys = {
        name: (
            min(index, wanted_at[own.owners]),
            wanted_at[own.owners] > index,
            len(own.upstream | own.owners),
        )
        for index, (name, own) in enumerate(footprints.items())
    }
    return sorted(footprints, key=keys.__getitem__)
