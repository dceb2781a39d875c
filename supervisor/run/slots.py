"""How many children may run now, and the samples of the machine behind that."""

import time
from collections.abc import Callable

from supervisor.config.tasks import Task
from supervisor.journal.records import LoadRecord
from supervisor.processes.meter import Meter
from supervisor.run.context import Context
from supervisor.run.scheduling.auto_jobs import AutoJobs
from supervisor.run.scheduling.schedule import Schedule

_EAGER = 0.2  # seconds between samples while `auto` has tasks waiting
_USUAL = 1.0
_MOST_SAMPLES = 300  # a long run's samples thin out: one per this share of its age


class Slots:
    def __init__(self, context: Context, schedule: Schedule, would_admit: Callable[[Task], bool]) -> None:
        self._context = context
        self._schedule = schedule
        self._would_admit = would_admit
        self._meter = Meter()
        self._began = self._record_at = time.monotonic()
        self._sample_at = self._began + _EAGER
        self._governor = AutoJobs(time.time(), schedule.pools.need())
        self._fixed = context.ledger.run.jobs if context.workload.has_children else 1
        if not self._fixed:
            context.ledger.record(self._governor.decision)

    @property
    def jobs(self) -> int:
        return self._fixed or self._governor.jobs

    def tick(self) -> float:
        """Returns when to call it again, by the monotonic clock."""
        now, schedule, gateway = time.monotonic(), self._schedule, self._context.gateway
        if now < self._sample_at:
            return self._sample_at
        load = LoadRecord(time.time(), len(schedule.running), *self._meter.read())
        if now >= self._record_at:
            self._context.ledger.record(load)
            self._record_at = now + 0.9 * max(_USUAL, (now - self._began) / _MOST_SAMPLES)
        hungry = not self._fixed and any(map(self._would_admit, schedule.short_of_jobs(self.jobs)))
        if not self._fixed:
            rate_limited, held = gateway.pressure() if gateway else (0, 0)
            if decision := self._governor.review(load, rate_limited, held, hungry):
                self._context.ledger.record(decision)
        self._sample_at = now + (_EAGER if hungry and now - self._began < 10 else _USUAL)
        return self._sample_at
