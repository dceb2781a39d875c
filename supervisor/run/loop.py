"""The run's main loop. Children and landings work in threads, and report back here."""

import queue
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from threading import Thread

from supervisor.config.tasks import Task
from supervisor.errors import Interrupted
from supervisor.journal.records import SUCCEEDED, UNDER_WAY
from supervisor.run.attempt import Attempt
from supervisor.run.context import Context
from supervisor.run.delivery import advance_target
from supervisor.run.landing import Lander
from supervisor.run.limits import Limit, Parking
from supervisor.run.pool_limits import FAILURES, Breakers, QueueTimeouts
from supervisor.run.results import Fate, Result
from supervisor.run.review import Review
from supervisor.run.scheduling.schedule import Schedule
from supervisor.run.slots import Slots

# While other children run, a result waits this long for company, so that one check serves them all.
_QUIET = 0.25
_LONGEST_GATHER = 2.0


class Loop:
    def __init__(
        self, context: Context, lander: Lander, tasks: Sequence[Task], limits: Sequence[Limit]
    ) -> None:
        self._context = context
        self._ledger = context.ledger
        self._stopper = context.stopper
        self._lander = lander
        workload = context.workload
        self._schedule = Schedule(tasks, context.ownership, workload.pools, workload.dependencies)
        self._slots = Slots(context, self._schedule, self._would_admit)
        failed_before = {
            task.id for task in self._ledger.tasks.values() if any(a.state in FAILURES for a in task.attempts)
        }
        self._limits = [
            Parking(context.gateway),
            Breakers(failed_before),
            QueueTimeouts(workload.pools, tasks, self._short_of_slots),
            Review(context),
            *limits,
        ]
        self._queued = dict.fromkeys(self._schedule.tasks, time.time())
        #: What threads want done. Only the loop's own thread touches the schedule.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._threads = 0
        self._landing = False
        self._delivered = self._ledger.run.head
        self._ready: list[Result] = []
        self._first_ready = self._last_ready = 0.0
        self._failures: Counter[str] = Counter()
        self._error: BaseException | None = None

    def run(self, known: Sequence[Fate]) -> None:
        """`known` has the tasks that need no child. Raises only once every thread has ended."""
        for fate in known:
            self._schedule.hold(fate.task)
        for fate in known:
            self._settle(fate)
        while True:
            try:
                wake = alarm = None
                if not self._stopper.requested:
                    wake, alarm = self._dispatch(), self._alarm()
                if not self._threads and alarm is None:
                    break
                if wake and alarm is not None:
                    wake = min(wake, alarm)
                self._inbox.get(timeout=None if wake is None else max(0, wake - time.monotonic()))()
            except queue.Empty:
                pass
            except Exception as error:
                self._abort(error)
        if self._error:
            raise self._error
        unsettled = [task for task in self._ledger.tasks.values() if task.state in UNDER_WAY]
        for task in unsettled:
            self._ledger.move(task.id, "cancelled", "interrupted")
        if self._stopper.requested:
            raise Interrupted
        for name in self._schedule.pending:
            reason = self._parks(name)
            if reason and reason != self._ledger.tasks[name].reason and name not in self._schedule.resting:
                self._ledger.move(name, "pending", reason)

    def _dispatch(self) -> float:
        """Starts what can start. Returns when to look again, should nothing happen."""
        wake = self._slots.tick()
        while True:
            for task in self._schedule.start(self._slots.jobs, self._admit):
                self._spawn(partial(self._attempt, task, self._lander.start_for(task)))
            fates = [fate for limit in self._limits for fate in limit.fates(time.monotonic())]
            if not fates:
                break
            for fate in fates:
                self._settle(fate)
        children = len(self._schedule.running)
        if self._landing or any(limit.holds_back_landing(children) for limit in self._limits):
            return wake
        if self._ready:
            due = min(self._last_ready + _QUIET, self._first_ready + _LONGEST_GATHER)
            if self._schedule.running and self._ledger.run.check and due > time.monotonic():
                return min(wake, due)
            batch, self._ready = self._ready, []
            self._land(partial(self._lander.land, sorted(batch, key=self._position)))
        elif self._lander.provisional and not self._threads:
            self._land(self._lander.conclude)
        elif self._context.workload.waits and not self._threads and self._delivered != self._ledger.run.head:
            self._land(self._deliver_so_far)
        return wake

    def _deliver_so_far(self) -> list[Fate]:
        """A person may take hours. Should something be in the way, the run's end tries again and says so."""
        advance_target(self._context, self._lander)
        self._delivered = self._ledger.run.head
        return []

    def _admit(self, task: Task) -> bool:
        if not all(limit.admits(task) for limit in self._limits):
            return False
        for limit in self._limits:
            limit.started(task)
        return True

    def _would_admit(self, task: Task) -> bool:
        return all(limit.would_admit(task) for limit in self._limits)

    def _short_of_slots(self, among: Callable[[str], bool]) -> Iterator[Task]:
        return filter(self._would_admit, self._schedule.short_of_slots(self._slots.jobs, among))

    def _alarm(self) -> float | None:
        times = (limit.wake_at(time.monotonic()) for limit in self._limits)
        return min((at for at in times if at is not None), default=None)

    def _parks(self, name: str) -> str | None:
        return next(filter(None, (limit.parks(self._schedule.tasks[name]) for limit in self._limits)), None)

    def _position(self, result: Result) -> int:
        return self._ledger.tasks[result.task].position

    def _attempt(self, task: Task, base: str) -> list[Fate]:
        return [Attempt(self._context, task, base, self._queued[task.id]).run()]

    def _land(self, work: Callable[[], Iterable[Fate]]) -> None:
        self._landing = True
        self._spawn(work, landing=True)

    def _spawn(self, work: Callable[[], Iterable[Fate]], landing: bool = False) -> None:
        def body() -> None:
            try:
                for fate in work():
                    self._inbox.put(partial(self._settle, fate))
            except Interrupted:
                pass
            except BaseException as error:
                self._inbox.put(partial(self._abort, error))
            self._inbox.put(done)

        def done() -> None:
            self._threads -= 1
            self._landing &= not landing

        Thread(target=body, daemon=True).start()
        self._threads += 1

    def _abort(self, error: BaseException) -> None:
        self._error = self._error or error
        self._stopper.request()

    def _settle(self, fate: Fate) -> None:
        for limit in self._limits:
            fate = limit.amend(self._schedule.tasks[fate.task], fate)
        self._record(fate)
        if fate.state == "pending" or fate.state in FAILURES:
            for name in filter(self._parks, self._schedule.pending):
                self._schedule.set_aside(name)

    def _record(self, fate: Fate) -> None:
        name, ledger, schedule = fate.task, self._ledger, self._schedule
        for limit in self._limits:
            limit.decided(schedule.tasks[name], fate)
        (schedule.resting.add if fate.state == "held" else schedule.resting.discard)(name)
        if fate.state == "held":
            schedule.free_slot(name)
            ledger.move(name, fate.state, fate.reason)
            return
        if fate.result:
            schedule.free_slot(name)
            self._last_ready = time.monotonic()
            self._first_ready = self._first_ready if self._ready else self._last_ready
            self._ready.append(fate.result)
            ledger.move(name, "checking")
            return
        attempt = ledger.tasks[name].last
        if attempt and fate.state not in ("checking", "skipped", attempt.state):
            attempt.state, attempt.reason, attempt.check_log = fate.state, fate.reason, fate.check_log
            attempt.accepted &= fate.state in SUCCEEDED
            attempt.settled = time.time()
        self._failures[name] += fate.retry and not fate.free
        retry = fate.free or (fate.retry and self._failures[name] <= schedule.tasks[name].retries)
        if retry or fate.state == "pending":
            schedule.retry(name)
            self._queued[name] = time.time()
            ledger.move(name, "pending", f"will retry: {fate.reason}" if retry else fate.reason)
            return
        ledger.move(name, fate.state, fate.reason)
        if fate.state != "cancelled":
            for skipped, need in schedule.settle(name, fate.state in SUCCEEDED or fate.state == "checking"):
                ledger.move(skipped, "skipped", f"needs {need}, which did not land")
