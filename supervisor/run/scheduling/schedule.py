"""Which task starts next. Pure: no process, no clock.

Held scopes are indexed, so the cost grows linearly with the tasks. It is still quadratic for thousands of
globs in one directory, for owners that depend on each other thousands deep, for tasks that all clash for
different causes, and for tasks that each lead to one of a pool for which slots are kept.
"""

import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Literal, NamedTuple

from boundary.overlaps import KeyIndex
from boundary.ownership import Ownership
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.journal.records import Wait
from supervisor.run.scheduling.backlog import Backlog
from supervisor.run.scheduling.footprint import Clash, Footprint
from supervisor.run.scheduling.pools import Pools

MOST_WAITS = 10
_ALONE = "an irreversible task runs alone"


class Skipped(NamedTuple):
    task: str
    need: str


class Schedule:
    """A task takes its scope and its slots together, frees the slots first, and the scope when settled.

    Whenever no scope is held, the first task whose `needs` are met starts, so there is no deadlock.
    Sets of tasks that are integers are the backlog's bit masks.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        ownership: Ownership,
        pools: Mapping[str, PoolSpec] | None = None,
        dependencies: Literal["wait", "ignore"] = "wait",
    ) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.running: set[str] = set()
        #: Holders that wait for a person, and so may never move on.
        self.resting: set[str] = set()
        self._backlog = Backlog()
        self.pools = Pools(pools or {}, self._backlog, tasks)
        self._ownership = ownership
        self._footprint_of = cache(
            partial(Footprint, ownership=ownership, dependencies=dependencies == "wait")
        )
        self._footprints = {task.id: self._footprint_of(task.held_scope) for task in tasks}
        self._pending: list[str] = []
        self._by_priority: defaultdict[int, int] = defaultdict(int)
        self._by_owner: defaultdict[str, int] = defaultdict(int)
        self._holders: dict[str, Footprint] = {}
        self._held = KeyIndex[str]()
        # A task that a holder was found to block is not looked at again until that holder lets go.
        self._blocked = 0
        self._blocked_by: defaultdict[str, int] = defaultdict(int)
        self._by_cause: defaultdict[Hashable, int] = defaultdict(int)
        for name in _dependencies_first(self._footprints):
            self.add(self.tasks[name])

    @property
    def pending(self) -> Sequence[str]:
        return self._pending

    def add(self, task: Task) -> None:
        """Makes a new or earlier task pending, last of its priority. Tasks that list it wait for it again."""
        name = task.id
        self._withdraw(name)
        self.tasks[name] = task
        self._footprints[name] = self._footprint_of(task.held_scope)
        self._backlog.enter(task)
        bit = self._backlog.bit(name)
        self.pools.members[task.pool] = self.pools.members.get(task.pool, 0) | bit
        self._by_priority[self.pools.priority(task.pool)] |= bit
        for owner in self._footprints[name].owners:
            self._by_owner[owner] |= bit
        for cause in self._footprints[name].foreseen_causes():
            self._by_cause[cause, self._map(name)] |= bit
        self.retry(name)

    def start(
        self,
        jobs: int,
        admit: Callable[[Task], bool] = lambda task: True,
        files: Callable[[Task], Iterable[str] | None] = lambda task: None,
    ) -> list[Task]:
        """Takes all tasks that may start now. `admit` has the last word on each; `files` is as in `hold`."""
        started: list[Task] = []
        while len(self.running) < jobs:
            task = next(filter(admit, self._candidates(jobs)), None)
            if task is None:
                break
            self.hold(task.id, files(task))
            self.running.add(task.id)
            self.pools.took_slot(task)
            started.append(task)
        return started

    def hold(self, name: str, files: Iterable[str] | None = None) -> None:
        """Gives a task its scope, or else these files, but no slot, as when its work was done earlier."""
        footprint = self.footprint(name) if files is None else Footprint.of_files(files, self._ownership)
        self._dequeue(name)
        self._release(name)
        self._backlog.unsettle(name)
        self._holders[name] = footprint
        self._held.add(name, footprint.marks(self._is_alone(name)))

    def let_go(self, name: str) -> None:
        """The task holds nothing any more, but those that list it still wait."""
        self._release(name)

    def set_aside(self, name: str) -> None:
        """The task stays pending until it is added or held, and nothing is kept for it."""
        self._backlog.set_aside(name, True)

    def free_slot(self, name: str) -> None:
        if name in self.running:
            self.running.remove(name)
            self.pools.freed_slot(self.tasks[name])

    def retry(self, name: str) -> None:
        """Makes a task pending again, in the place that it had."""
        self._withdraw(name)
        self._backlog.unsettle(name)
        self._backlog.pending |= self._backlog.bit(name)
        bisect.insort(self._pending, name, key=self._rank)

    def settle(self, name: str, succeeded: bool) -> list[Skipped]:
        """Returns the tasks that can now never start, each with the need that failed."""
        skipped: list[Skipped] = []
        self._withdraw(name)
        frontier = [name]
        for settled in frontier:
            needy = self._backlog.settle(settled)
            for waiter in self._backlog.names(0 if succeeded else needy & self._backlog.pending):
                self._withdraw(waiter)
                skipped.append(Skipped(waiter, settled))
                frontier.append(waiter)
        return skipped

    def is_ready(self, name: str) -> bool:
        """Whether all of the task's `needs` and `after` are settled."""
        return next(self._backlog.unmet(name), None) is None

    def footprint(self, name: str) -> Footprint:
        return self._holders.get(name) or self._footprints[name]

    def blockers(self, name: str) -> Iterator[Wait]:
        """The other holders that clash with the task. Read it before the schedule changes."""
        return (Wait(holder, clash.why) for holder, clash in self._clashes(name))

    def holders_of(self, files: Iterable[str]) -> Iterator[Wait]:
        """The tasks that hold any of these files. Read it before the schedule changes."""
        wanted = Footprint.of_files(files, self._ownership)
        for holder in self._held.find(wanted.probes(alone=False)):
            if clash := wanted.clash(self._holders[holder]):
                yield Wait(holder, clash.why)

    def waits(self, name: str, jobs: int) -> list[Wait]:
        """Why a pending task does not start. Empty if `start` would take it, were it the next one offered."""
        unmet = self.reasons(name, self._backlog.unmet(name))
        of_tasks = chain(unmet, self.blockers(name), self._gives_way_to(name))
        first: dict[str | None, Wait] = {}
        for wait in islice(of_tasks, 2 * MOST_WAITS):  # a task may be named twice
            first.setdefault(wait.task, wait)
        waits = [Wait(None, "it is set aside")] if self._backlog.is_aside(name) else []
        waits += first.values()
        idle = jobs - len(self.running)
        if (why := self.pools.refusal(idle, self.tasks[name].pool, name)) and (
            idle <= 0 or self._keeps_slots()
        ):
            waits.append(Wait(None, why))
        return waits[:MOST_WAITS]

    def all_waits(self, jobs: int) -> dict[str, list[Wait]]:
        return {name: self.waits(name, jobs) for name in self._pending}

    def reasons(self, name: str, earlier: Iterable[str]) -> Iterator[Wait]:
        """Which of `earlier` the task has to wait for."""
        for other in earlier:
            if why := self._backlog.listed(name, other):
                yield Wait(other, why)
            elif clash := self._clash(name, other):
                yield Wait(other, clash.why)

    def short_of_slots(self, jobs: int, among: Callable[[str], bool]) -> Iterator[Task]:
        """The tasks that lack nothing but a slot, of their pool or of the run."""
        idle = jobs - len(self.running)
        return self._startable(
            self._backlog.pending,
            lambda task: among(task.id) and bool(self.pools.refusal(idle, task.pool, task.id)),
        )

    def short_of_jobs(self, jobs: int) -> Iterator[Task]:
        """The tasks that more job slots would let start."""
        return self.short_of_slots(jobs, lambda name: not self.pools.is_full(self.tasks[name].pool))

    def _candidates(self, jobs: int) -> Iterator[Task]:
        idle = jobs - len(self.running)
        for pool in self.pools.contenders():
            among = self.pools.members[pool]
            if self.pools.refusal(idle, pool):  # only a task that others wait for may fare better
                among &= self._backlog.awaited
            yield from self._startable(among, lambda task: not self.pools.refusal(idle, task.pool, task.id))
        if not self._keeps_slots():
            yield from self._startable(self._backlog.pending, lambda task: True)

    def _keeps_slots(self) -> bool:
        """No slot is kept for a pool if nothing would ever free another."""
        return not self._holders.keys() <= self.resting

    def _startable(self, among: int, wanted: Callable[[Task], bool]) -> Iterator[Task]:
        """The wanted tasks whose scope is free, and that would not get in the way of one that comes first."""
        offered = 0
        for priority in sorted(self._by_priority, reverse=True):
            left = among & self._by_priority[priority] & self._backlog.ready
            while left := left & ~self._blocked:
                name = next(self._backlog.names(left))
                left &= left - 1
                if not wanted(self.tasks[name]):
                    continue
                if blocked := self._blocked_with(name):
                    left &= ~blocked
                elif not any(self._gives_way_to(name, offered)):
                    offered |= self._backlog.bit(name)
                    yield self.tasks[name]

    def _blocked_with(self, name: str) -> int:
        """If a holder blocks the task: it, and the tasks that were ever blocked for the same cause."""
        for holder, clash in self._clashes(name):
            cause = clash.cause, self._map(name)
            self._by_cause[cause] |= self._backlog.bit(name)
            if clash.why != _ALONE:  # which ends unannounced, when the holder comes to rest
                self._blocked_by[holder] |= self._by_cause[cause]
                self._blocked |= self._by_cause[cause]
            return self._by_cause[cause]
        return 0

    def _gives_way_to(self, name: str, offered: int = 0) -> Iterator[Wait]:
        """The ready tasks ahead that go first. Those that were `offered` a start have had their turn."""
        backlog, footprint = self._backlog, self._footprints[name]
        priority, ready = self.pools.priority(self.tasks[name].pool), backlog.ready & ~offered
        ahead = self._by_priority[priority] & (backlog.bit(name) - 1)
        for pool, members in self.pools.members.items():
            if self.pools.priority(pool) > priority:
                ahead |= members
                # Lesser tasks keep off the scope of a pool's first in line, or they could hold it forever.
                for first in islice(backlog.names(members & ready), 1):
                    if clash := self._clash(name, first):
                        yield Wait(first, f"it has a higher priority, and {clash.why}")
        for owner in sorted(footprint.upstream):
            for other in backlog.names(self._by_owner.get(owner, 0) & ahead & ready):
                if footprint.follows(self._footprints[other]):
                    yield Wait(other, f"it comes first, and has the dependency {owner}")

    def _clashes(self, name: str) -> Iterator[tuple[str, Clash]]:
        for holder in self._held.find(self.footprint(name).probes(self._is_alone(name))):
            if holder != name and (clash := self._clash(name, holder)):
                yield holder, clash

    def _clash(self, name: str, other: str) -> Clash | None:
        rests = other in self.resting and other in self._holders
        if not rests and (self._is_alone(name) or self._is_alone(other)):
            return Clash(_ALONE, ("irreversible", self._is_alone(name)))
        if self._map(name) and self._map(name) == self._map(other):
            return None
        return self.footprint(name).clash(self.footprint(other))

    def _is_alone(self, name: str) -> bool:
        return name in self.tasks and self.tasks[name].irreversible

    def _map(self, name: str) -> str | None:
        item = self.tasks[name].item if name in self.tasks else None
        return item.map if item else None

    def _rank(self, name: str) -> tuple[int, int]:
        return -self.pools.priority(self.tasks[name].pool), self._backlog.position[name]

    def _withdraw(self, name: str) -> None:
        """Takes from the task whatever it has: its slot, its scope or its place in line."""
        self.free_slot(name)
        self.pools.under_way.discard(name)
        self.resting.discard(name)
        self._release(name)
        self._dequeue(name)

    def _release(self, name: str) -> None:
        if name in self._holders:
            self._held.remove(name, self._holders.pop(name).marks(self._is_alone(name)))
            self._blocked &= ~self._blocked_by.pop(name, 0)

    def _dequeue(self, name: str) -> None:
        self._backlog.set_aside(name, False)
        if bit := self._backlog.pending & self._backlog.bit(name):
            self._backlog.pending ^= bit
            del self._pending[bisect.bisect_left(self._pending, self._rank(name), key=self._rank)]


def _dependencies_first(footprints: dict[str, Footprint]) -> list[str]:
    """File order, but a task moves up to just before the first that depends on it."""
    first: dict[frozenset[str], tuple[int, Footprint]] = {}
    for index, footprint in enumerate(footprints.values()):
        first.setdefault(footprint.owners, (index, footprint))
    users = defaultdict(list)
    for index, footprint in first.values():
        for owner in footprint.upstream:
            users[owner].append((index, footprint))

    @cache
    def wanted_at(owners: frozenset[str]) -> int:
        own, never = first[owners][1], len(footprints)
        followers = ((index for index, other in users[owner] if other.follows(own)) for owner in owners)
        return min((next(indexes, never) for indexes in followers), default=never)

    keys = {
        name: (
            min(index, wanted_at(own.owners)),
            wanted_at(own.owners) > index,
            len(own.upstream | own.owners),
        )
        for index, (name, own) in enumerate(footprints.items())
    }
    return sorted(footprints, key=keys.__getitem__)
