"""Which task starts next. Pure: no process, no clock."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from boundary.ownership import Ownership
from supervisor.config.tasks import Task
from supervisor.run.footprint import Footprint


class Wait(NamedTuple):
    task: str
    why: str


class Schedule:
    """A task takes its scope and a slot together, frees the slot first, and the scope when it is settled.

    Whenever no scope is held, the first task whose `needs` are met starts, so there is no deadlock.
    """

    def __init__(self, tasks: Sequence[Task], ownership: Ownership) -> None:
        self.tasks = {task.id: task for task in tasks}
        by_scope = {scope: Footprint(scope, ownership) for scope in {task.scope for task in tasks}}
        self._footprints = {task.id: by_scope[task.scope] for task in tasks}
        self._pending = _dependencies_first(self._footprints)
        self._rank = {name: rank for rank, name in enumerate(self._pending)}
        self._unmet = {task.id: {*task.needs, *task.after} & self.tasks.keys() for task in tasks}
        self._waiters: dict[str, list[str]] = {task.id: [] for task in tasks}
        for name, unmet in self._unmet.items():
            for other in unmet:
                self._waiters[other].append(name)
        self._holders: dict[str, Footprint] = {}
        self._blocked_by: dict[str, str] = {}
        self.running: set[str] = set()

    @property
    def pending(self) -> Sequence[str]:
        return self._pending

    def start(self, jobs: int, admit: Callable[[Task], bool] = lambda task: True) -> list[Task]:
        """Takes as many tasks as may start now. `admit` has the last word on each."""
        started: list[Task] = []
        if len(self.running) < jobs:
            for name in self._startable():
                if admit(self.tasks[name]):
                    self._holders[name] = self._footprints[name]
                    self.running.add(name)
                    started.append(self.tasks[name])
                    if len(self.running) >= jobs:
                        break
        for task in started:
            self._pending.remove(task.id)
        return started

    def has_startable(self) -> bool:
        return next(self._startable(), None) is not None

    def _startable(self) -> Iterator[str]:
        passed_over: dict[frozenset[str], Footprint] = {}
        for name in self._pending:
            if self._unmet[name]:
                continue
            footprint = self._footprints[name]
            if self._is_blocked(name) or any(map(footprint.follows, passed_over.values())):
                passed_over[footprint.owners] = footprint
            else:
                yield name

    def _is_blocked(self, name: str) -> bool:
        if self._blocked_by.get(name) in self._holders:
            return True
        for holder, footprint in self._holders.items():
            if footprint.clash(self._footprints[name]):
                self._blocked_by[name] = holder
                return True
        return False

    def hold(self, name: str) -> None:
        """Gives a task its scope but no slot: its work was done earlier."""
        self._pending.remove(name)
        self._holders[name] = self._footprints[name]

    def free_slot(self, name: str) -> None:
        self.running.discard(name)

    def retry(self, name: str) -> None:
        self.free_slot(name)
        del self._holders[name]
        bisect.insort(self._pending, name, key=self._rank.__getitem__)

    def settle(self, name: str, succeeded: bool) -> list[Wait]:
        """Returns the tasks that can now never start, each with the need that failed."""
        skipped: list[Wait] = []
        self.free_slot(name)
        if self._holders.pop(name, None) is None and name in self._pending:
            self._pending.remove(name)
        frontier = [name]
        for settled in frontier:
            for waiter in self._waiters[settled]:
                self._unmet[waiter].discard(settled)
                if not succeeded and settled in self.tasks[waiter].needs and waiter in self._pending:
                    self._pending.remove(waiter)
                    skipped.append(Wait(waiter, settled))
                    frontier.append(waiter)
        return skipped

    def reasons(self, name: str, earlier: Sequence[str]) -> Iterator[Wait]:
        """Which of `earlier` the task has to wait for."""
        task = self.tasks[name]
        for other in earlier:
            if other in task.needs or other in task.after:
                yield Wait(other, "listed in 'needs'" if other in task.needs else "listed in 'after'")
            elif why := self._footprints[name].clash(self._footprints[other]):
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
