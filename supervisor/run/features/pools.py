"""When a pool gives up: on a task that has queued too long, or on all of them after repeated failures.

Failed checks are counted apart from other failures, so that a slow check does not hide that most agents
succeed. A conflict does not count. Nor, after `--resume`, does a task that had failed before, so five bad
inputs cannot stop the pool at the same place forever.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.journal import causes
from supervisor.run.features.parking import Parks
from supervisor.run.machine.state import Feature, LiveTask, MachineState, Transition

BREAKS_AFTER = 5  # tasks in a row


class QueueTimeouts(Feature):
    """A task's time runs from when it lacks nothing but a slot. One that has started once is not refused."""

    def __init__(self, specs: Mapping[str, PoolSpec]) -> None:
        self._specs = specs
        self._patience: dict[str, float] = {}
        self._deadlines: dict[str, float] = {}

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        self._patience.pop(task.name, None)
        self._deadlines.pop(task.name, None)
        pool = self._specs.get(task.task.pool or "") if task.task else None
        if isinstance(cause, causes.Queued) and pool and pool.queue_timeout is not None:
            self._patience[task.name] = pool.queue_timeout

    def due(self, state: MachineState) -> Iterator[Transition]:
        earlier = self._deadlines
        ticking = self._deadlines = {name: at for name, at in earlier.items() if at > state.now}
        if len(ticking) == len(self._patience):
            return
        for task in state.short_of_slots(lambda name: name in self._patience and name not in ticking):
            patience = self._patience[task.id]
            if patience and task.id not in earlier:
                ticking[task.id] = state.now + patience
            else:
                wait = f"within {format_duration(patience)}" if patience else "at once"
                why = f"pool {task.pool} had no slot {wait} (queue_timeout)"
                yield Transition(state.tasks[task.id], causes.NotStarted(why))

    def wake_at(self, state: MachineState) -> float | None:
        # Only while some task still queues: a deadline alone must not keep the run from ending.
        queues = self._deadlines and any(state.short_of_slots(self._deadlines.__contains__))
        return min(self._deadlines.values()) if queues else None


class Breakers(Parks):
    """One circuit breaker for each pool."""

    def __init__(self, failed_before: Collection[str]) -> None:
        super().__init__()
        #: These run first again after --resume, and would otherwise stop the pool at the same place forever.
        self._excused = failed_before
        self._started: set[str] = set()
        # Children and checks are counted apart: a slow check must not hide that most children succeed.
        self._failed_children: defaultdict[str, set[str]] = defaultdict(set)
        self._failed_checks: defaultdict[str, set[str]] = defaultdict(set)

    def group_of(self, task: Task) -> object:
        return task.pool

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        super().moved(state, task, cause)
        if not task.task or (pool := task.task.pool) is None:
            return
        if cause.state == "running":
            self._started.add(task.name)
        elif task.name not in self._started or cause.free_reruns:
            return
        elif isinstance(cause, causes.Accepted | causes.NothingToLand):
            self._failed_children[pool].clear()
        elif cause.state == "landed":
            self._failed_checks[pool].clear()
        elif cause.state in causes.FAILURES and task.name not in self._excused:
            streak = (self._failed_checks if cause.state == "check_failed" else self._failed_children)[pool]
            streak.add(task.name)
            if len(streak) >= BREAKS_AFTER:
                self.reasons[pool] = f"pool {pool} stopped after {BREAKS_AFTER} of its tasks failed in a row"
