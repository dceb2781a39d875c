"""A pool's `stagger`: the least time between two starts of its children."""

import threading
import time
from collections.abc import Callable, Mapping

from supervisor.config.spec import PoolSpec
from supervisor.journal import causes
from supervisor.run.machine.state import Feature, LiveTask, MachineState
from supervisor.run.scheduling.pools import staggered

_GLANCE = 0.05  # seconds between looks at whether a child that waits is still wanted


class Stagger(Feature):
    """Spaces the attempts. A task that waits for its turn holds no scope and no slot."""

    def __init__(self, specs: Mapping[str, PoolSpec]) -> None:
        self._specs = specs
        self._next_start: dict[str | None, float] = {}

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        pool = task.task.pool if task.task else None
        if pool is None or state.now >= self._next_start.get(pool, 0):
            return None
        # The lack of a slot comes first, or each start would set back the others' queue_timeout.
        lacks_slot = state.schedule.pools.is_full(pool) or len(state.schedule.running) >= state.jobs
        return None if lacks_slot else staggered(pool, self._specs[pool])

    def wake_at(self, state: MachineState) -> float | None:
        ahead = {pool: at for pool, at in self._next_start.items() if at > state.now}

        def waits(name: str) -> bool:
            live = state.tasks[name]  # a guest may be in no pool of the schedule's
            return bool(live.task and live.task.pool in ahead and live.record.state == "pending")

        # Only while some task waits: the time alone must not keep the run from ending.
        return min(ahead.values()) if ahead and any(state.schedule.short_of_slots(0, waits)) else None

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        pool = task.task.pool if task.task and cause.state == "running" else None
        if pool is not None and pool in self._specs and (stagger := self._specs[pool].stagger):
            self._next_start[pool] = state.now + stagger


class StartLine:
    """Spaces the programs too, since workspaces that were begun apart may be ready together."""

    def __init__(self, specs: Mapping[str, PoolSpec]) -> None:
        self._staggers = {name: spec.stagger for name, spec in specs.items() if spec.stagger}
        self._next_start = dict.fromkeys(self._staggers, 0.0)
        self._locks = {name: threading.Lock() for name in self._staggers}

    def await_turn(self, pool: str | None, is_stopped: Callable[[], bool]) -> None:
        """Called in an attempt's thread, once its workspace is ready."""
        if pool not in self._staggers:
            return
        while not is_stopped():
            with self._locks[pool]:
                if (left := self._next_start[pool] - time.monotonic()) <= 0:
                    self._next_start[pool] = time.monotonic() + self._staggers[pool]
                    return
            time.sleep(min(left, _GLANCE))
