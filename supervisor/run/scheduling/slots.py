"""How many children may run now, and the samples of the machine behind that."""

import time
from collections.abc import Iterator, Sized

from supervisor.gateway.front import Gateway
from supervisor.journal.measurements import LoadRecord
from supervisor.journal.records import RunRecord
from supervisor.processes.meter import Meter
from supervisor.run.machine.events import BudgetSpent, Event, JobsAllowed, Measured
from supervisor.run.machine.state import MachineState
from supervisor.run.scheduling.auto_jobs import AutoJobs

_EAGER = 0.2  # seconds between samples while `auto` has tasks waiting
_USUAL = 1.0
_MOST_SAMPLES = 300  # a long run's samples thin out: one per this share of its age


class Slots:
    def __init__(
        self, state: MachineState, run: RunRecord, gateway: Gateway | None, elsewhere: Sized
    ) -> None:
        """`elsewhere` holds the children that are on other machines."""
        self._state, self._run, self._gateway, self._elsewhere = state, run, gateway, elsewhere
        self._meter = Meter()
        self._began = self._record_at = time.monotonic()
        self._sample_at = self._began + _EAGER
        #: How many tasks there are, and since when. A new one must not wait long for `auto` to make room.
        self._tasks, self._grew_at = 0, self._began
        self._auto = None if run.jobs else AutoJobs(time.time(), state.schedule.pools.need())
        self._first = [Measured(run.id, self._auto.decision)] if self._auto else []
        # The run's first step starts children, so the machine must begin with these.
        state.jobs = self._auto.jobs if self._auto else run.jobs or 1
        state.budget_spent = gateway.exhausted if gateway else None

    def sense(self) -> Iterator[Event]:
        """Ask before each event, and several times a second."""
        now, state, run, gateway = time.monotonic(), self._state, self._run, self._gateway
        if gateway and not state.budget_spent and (spent := gateway.exhausted):
            yield BudgetSpent(spent)
        while self._first:
            yield self._first.pop()
        if len(state.tasks) > self._tasks:
            self._sample_at, self._grew_at = min(self._sample_at, now + _EAGER), now
        self._tasks = len(state.tasks)
        if now < self._sample_at:
            return
        load, hungry = LoadRecord(time.time(), len(state.schedule.running), *self._meter.read()), False
        if now >= self._record_at:
            yield Measured(run.id, load)
            self._record_at = now + 0.9 * max(_USUAL, (now - self._began) / _MOST_SAMPLES)
        if self._auto:
            hungry = any(not state.delay(task.id) for task in state.schedule.short_of_jobs(state.jobs))
            rate_limited, held = gateway.pressure() if gateway else (0, 0)
            if decision := self._auto.review(load, rate_limited, held, hungry, len(self._elsewhere)):
                yield from (Measured(run.id, decision), JobsAllowed(decision.jobs))
        self._sample_at = now + (_EAGER if hungry and now - self._grew_at < 10 else _USUAL)
