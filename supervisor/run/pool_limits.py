"""When a pool gives up: on a task that has queued too long, or on all of them after repeated failures."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.run.limits import Limit
from supervisor.run.results import Fate

BREAKS_AFTER = 5  # tasks in a row
FAILURES = frozenset({"failed", "rejected", "check_failed"})

#: Of the tasks that pass the test, those that lack nothing but a slot.
Queue = Callable[[Callable[[str], bool]], Iterable[Task]]


class QueueTimeouts(Limit):
    """A task's time runs from when it lacks nothing but a slot. One that has started once is not refused."""

    def __init__(self, specs: Mapping[str, PoolSpec], tasks: Iterable[Task], queue: Queue) -> None:
        patience = {pool: spec.queue_timeout for pool, spec in specs.items()}
        self._patience: dict[str, float] = {
            task.id: seconds for task in tasks if task.pool and (seconds := patience[task.pool]) is not None
        }
        self._queue = queue
        self._deadlines: dict[str, float] = {}

    def started(self, task: Task) -> None:
        self._patience.pop(task.id, None)
        self._deadlines.pop(task.id, None)

    def decided(self, task: Task, fate: Fate) -> None:
        self.started(task)

    def fates(self, now: float) -> list[Fate]:
        earlier, fates = self._deadlines, []
        ticking = {name: deadline for name, deadline in earlier.items() if deadline > now}
        if len(ticking) == len(self._patience):
            return []
        for task in self._queue(lambda name: name in self._patience and name not in ticking):
            patience = self._patience[task.id]
            if patience and task.id not in earlier:
                ticking[task.id] = now + patience
            else:
                wait = f"within {format_duration(patience)}" if patience else "at once"
                fates.append(Fate(task.id, "skipped", f"pool {task.pool} had no slot {wait} (queue_timeout)"))
        self._deadlines = ticking
        return fates

    def wake_at(self, now: float) -> float | None:
        # Only while some task still queues: a deadline alone must not keep the run from ending.
        queues = self._deadlines and any(True for _ in self._queue(self._deadlines.__contains__))
        return min(self._deadlines.values()) if queues else None


class Breakers(Limit):
    """One circuit breaker for each pool. It stays open until the run is resumed."""

    def __init__(self, failed_before: Collection[str] = ()) -> None:
        #: These run first again after --resume, and would otherwise stop the pool at the same place forever.
        self._excused = failed_before
        self._started: set[str] = set()
        # Children and checks are counted apart: a slow check must not hide that most children succeed.
        self._failed_children: defaultdict[str, set[str]] = defaultdict(set)
        self._failed_checks: defaultdict[str, set[str]] = defaultdict(set)
        self._reasons: dict[str | None, str] = {}

    def admits(self, task: Task) -> bool:
        return task.pool not in self._reasons

    def started(self, task: Task) -> None:
        self._started.add(task.id)

    def decided(self, task: Task, fate: Fate) -> None:
        pool = task.pool
        if pool is None or task.id not in self._started or fate.free:
            return
        if fate.result or fate.state == "unchanged":
            self._failed_children[pool].clear()
        elif fate.state == "landed":
            self._failed_checks[pool].clear()
        elif fate.state in FAILURES and task.id not in self._excused:
            streak = (self._failed_checks if fate.state == "check_failed" else self._failed_children)[pool]
            streak.add(task.id)
            if len(streak) >= BREAKS_AFTER:
                reason = f"parked: pool {pool} stopped after {BREAKS_AFTER} of its tasks failed in a row"
                self._reasons.setdefault(pool, reason)

    def parks(self, task: Task) -> str | None:
        return self._reasons.get(task.pool)
