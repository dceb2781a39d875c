"""How pools share the job slots. Pure: no process, no clock.

A slot that is kept for a task is lent to the tasks in its `needs` and `after`, or it could never start. If
the sizes add up to more than `jobs`, higher priorities get theirs first, and equal ones take turns.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping

from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.run.scheduling.backlog import Backlog

_NO_POOL = PoolSpec(size=0, max_size=sys.maxsize)


def staggered(pool: str, spec: PoolSpec) -> str:
    """Why a task of a pool with a `stagger` waits."""
    return f"pool {pool} starts its agents {format_duration(spec.stagger or 0)} apart (stagger)"


class Pools:
    """No child is ever stopped to make room, so a pool's slots are kept free while it has work for them.

    The tasks in no pool go by the name None. They are sure of nothing and may borrow any idle slot.
    """

    def __init__(self, specs: Mapping[str, PoolSpec], backlog: Backlog, tasks: Iterable[Task]) -> None:
        self._specs = specs
        self._backlog = backlog
        #: The tasks of each pool in use. Of pools with equal claims, the one used first goes first.
        self.members = dict.fromkeys((task.pool for task in tasks), 0)
        self._running: Counter[str | None] = Counter()
        #: The tasks that took a slot, and are neither settled nor pending again.
        self.under_way: set[str] = set()

    def _spec(self, pool: str | None) -> PoolSpec:
        return _NO_POOL if pool is None else self._specs[pool]

    def priority(self, pool: str | None) -> int:
        return self._spec(pool).priority

    def took_slot(self, task: Task) -> None:
        self._running[task.pool] += 1
        self.under_way.add(task.id)

    def freed_slot(self, task: Task) -> None:
        self._running[task.pool] -= 1

    def is_full(self, pool: str | None) -> bool:
        spec = self._spec(pool)
        return self._running[pool] >= (spec.max_size or spec.size)

    def _short(self, pool: str | None) -> int:
        """How far the pool is below its size. Negative if it borrows."""
        return self._spec(pool).size - self._running[pool]

    def contenders(self) -> list[str | None]:
        """Who gets the next slot: pools below their size before borrowers, then priority, then least use."""

        def claim(pool: str | None) -> tuple[bool, int, float]:
            size, running = self._spec(pool).size, self._running[pool]
            borrows = running >= size
            return borrows, -self.priority(pool), running - size if borrows else running / size

        return sorted((pool for pool in self.members if not self.is_full(pool)), key=claim)

    def refusal(self, idle: int, own: str | None, name: str | None = None) -> str | None:
        """Why a task of the pool `own` gets no idle slot, if so. Without a name, one that none waits for."""
        if self.is_full(own):
            return f"pool {own} is full"
        if idle <= 0:
            return "no job slot is free"
        wanting = self._wanting()
        behind = self._backlog.behind(name) if name and wanting else 0
        claims = [self.priority(own)] if self._short(own) > 0 else []
        if claims:  # borrowed slots come back, so a pool need not give way for them
            idle += sum(max(0, -self._short(pool)) for pool in self.members)
        claims += (
            self.priority(pool) for pool, work in wanting.items() if work & behind and self._lends(work)
        )
        for pool, work in wanting.items():
            if not claims or self.priority(pool) > max(claims):
                # Nothing is kept for tasks that wait for this one: the slot is back before they need it.
                idle -= min(self._short(pool), (work & ~behind).bit_count())
                if idle <= 0:
                    return f"the free job slots are kept for pool {pool}"
        return None

    def _wanting(self) -> dict[str | None, int]:
        """The work of each pool that has some, and is below its size."""
        return {pool: work for pool in self.members if self._short(pool) > 0 and (work := self._work(pool))}

    def _lends(self, work: int) -> bool:
        """A pool whose tasks wait for others gives one of those its claim, lest they queue behind a flood."""
        return not any(work & self._backlog.behind(name) for name in self.under_way)

    def need(self) -> int:
        """The fewest job slots with which every pool has its due and the other tasks have one."""
        need = 0
        for pool in self.members:
            spec = self._spec(pool)
            # A pool that refuses to wait cannot wait for the slots to grow either.
            refuses = spec.queue_timeout is not None and not spec.queue_timeout
            due = (spec.max_size or spec.size) if refuses else spec.size
            need += min(1 if pool is None else due, self._work(pool).bit_count())
        return need

    def _work(self, pool: str | None) -> int:
        return self.members[pool] & self._backlog.pending & ~self._backlog.stalled()
