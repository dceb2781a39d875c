"""How pools share the job slots. Pure: no process, no clock."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from graphlib import TopologicalSorter

from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task


class Pools:
    """No child is ever stopped to make room, so a pool's slots are kept free while it has work for them.

    The tasks in no pool go by the name None. They are sure of nothing and may borrow any idle slot.
    """

    def __init__(self, specs: Mapping[str, PoolSpec], tasks: Sequence[Task]) -> None:
        used = dict.fromkeys(task.pool for task in tasks)
        self._specs = {pool: specs[pool] for pool in used if pool is not None}
        self._all: dict[str | None, PoolSpec] = {None: PoolSpec(size=0, max_size=len(tasks))}
        self._all.update(self._specs.items())
        self._used = list(used)
        self._pool_of = {task.id: task.pool for task in tasks}
        self._running: Counter[str | None] = Counter()
        # Sets of tasks are bit masks, since they are compared for each waiting task at each event.
        self._bit = {task.id: 1 << index for index, task in enumerate(tasks)}
        self._waiting = dict.fromkeys(self._all, 0)
        self._set_aside = 0
        self._under_way: set[str] = set()
        self._behind = dict.fromkeys(self._bit, 0)
        for task in tasks:
            self.queued(task.id)
        if self._specs:
            awaited = {task.id: {*task.needs, *task.after} & self._bit.keys() for task in tasks}
            for name in reversed(list(TopologicalSorter(awaited).static_order())):
                for other in awaited[name]:
                    self._behind[other] |= self._behind[name] | self._bit[name]

    def priority(self, pool: str | None) -> int:
        return self._all[pool].priority

    def queued(self, name: str) -> None:
        self._under_way.discard(name)
        self._waiting[self._pool_of[name]] |= self._bit[name]

    def dequeued(self, name: str) -> None:
        self._waiting[self._pool_of[name]] &= ~self._bit[name]

    def set_aside(self, name: str) -> None:
        """No slot is kept for this task any more, nor for those that wait for it."""
        self._set_aside |= self._bit[name] | self._behind[name]

    def took_slot(self, name: str) -> None:
        self._running[self._pool_of[name]] += 1
        self._under_way.add(name)

    def settled(self, name: str) -> None:
        self._under_way.discard(name)

    def freed_slot(self, name: str) -> None:
        self._running[self._pool_of[name]] -= 1

    def is_full(self, pool: str | None) -> bool:
        spec = self._all[pool]
        return self._running[pool] >= (spec.max_size or spec.size)

    def contenders(self) -> list[str | None]:
        """Who gets the next slot: pools below their size before borrowers, then priority, then least use."""

        def claim(pool: str | None) -> tuple[bool, int, float]:
            size, running = self._all[pool].size, self._running[pool]
            borrows = running >= size
            return borrows, -self.priority(pool), running - size if borrows else running / size

        return sorted((pool for pool in self._used if self._work(pool) and not self.is_full(pool)), key=claim)

    def offer(self, idle: int) -> Callable[[str], bool]:
        """Tells whether one of the idle slots is a task's to take. Good until something changes."""
        answer = cache(partial(self._has_slot, idle))
        return lambda name: answer(self._pool_of[name], self._behind[name])

    def _has_slot(self, idle: int, pool: str | None, behind: int) -> bool:
        if idle <= 0 or self.is_full(pool):
            return False
        claims = [self.priority(pool)] if self._running[pool] < self._all[pool].size else []
        if claims:  # borrowed slots come back, so a pool need not give way for them
            idle += sum(max(0, self._running[other] - spec.size) for other, spec in self._all.items())
        if behind:
            claims += (spec.priority for other, spec in self._specs.items() if self._lends(other, behind))
        for other, spec in self._specs.items():
            short = spec.size - self._running[other]
            if short > 0 and (not claims or spec.priority > max(claims)):
                # Nothing is kept for tasks that wait for this one: the slot is back before they need it.
                idle -= min(short, (self._work(other) & ~behind).bit_count())
        return idle > 0

    def _lends(self, pool: str, behind: int) -> bool:
        """A pool whose tasks wait for others gives one of those its claim, lest they queue behind a flood."""
        work = self._work(pool)
        if not work & behind or self._running[pool] >= self._specs[pool].size:
            return False
        return not any(work & self._behind[name] for name in self._under_way)

    def need(self) -> int:
        """The fewest job slots with which every pool has its due and the other tasks have one."""
        need = int(bool(self._work(None)))
        for pool, spec in self._specs.items():
            # A pool that refuses to wait cannot wait for the slots to grow either.
            refuses = spec.queue_timeout is not None and not spec.queue_timeout
            due = (spec.max_size or spec.size) if refuses else spec.size
            need += min(due, self._work(pool).bit_count())
        return need

    def _work(self, pool: str | None) -> int:
        return self._waiting[pool] & ~self._set_aside
