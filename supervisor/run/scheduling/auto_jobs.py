"""`jobs: auto`: how many children the machine and the quota have room for. Pure."""

from boundary.words import count
from supervisor.journal.measurements import JobsRecord, LoadRecord
from supervisor.processes.meter import MachineLoad

MOST_JOBS = 32
RESERVE = 512 * 2**20  # memory that is left to the user
_SMALLEST_CHILD = 64 * 2**20
_BUSY = 0.85  # of all cores
WORKING = 0.2  # of a core; a child that uses less is waiting, and costs a busy machine nothing
_AFTER_CUT = 2.0  # seconds in which further 429s belong to the same burst
_CALM = 10.0  # seconds without a 429 before another child is tried


def is_crowded(load: LoadRecord | MachineLoad, commands: int) -> bool:
    return load.all_cpu > _BUSY * load.cores and load.own_cpu > WORKING * commands


class AutoJobs:
    def __init__(self, now: float, need: int = 1) -> None:
        why = "starts with what the pools need" if need > 1 else "starts with one"
        self.decision = JobsRecord(now, max(1, min(need, MOST_JOBS)), why)
        self._rate_limited = 0
        self._limited_at: float | None = None
        self._cut_at = float("-inf")

    @property
    def jobs(self) -> int:
        return self.decision.jobs

    def review(
        self, load: LoadRecord, rate_limited: int, held: int, hungry: bool, elsewhere: int = 0
    ) -> JobsRecord | None:
        """Returns a decision that differs from the last.

        `hungry` says that a task waits only for a slot. So many children are `elsewhere`, on workers.
        """
        fresh, self._rate_limited = rate_limited - self._rate_limited, rate_limited
        if fresh:
            self._limited_at = load.time
            if load.time - self._cut_at < _AFTER_CUT:
                return None
            self._cut_at = load.time
            return self._decide(
                load, min(self.jobs, load.children) * 3 // 4, f"{count(fresh, 'request')} got 429"
            )
        if load.available_bytes < RESERVE:
            return self._decide(load, min(self.jobs, load.children - 1), "memory is short")
        if not hungry or load.children > self.jobs:
            return None
        return self._decide(load, *self._room(load, held, MOST_JOBS + elsewhere))

    def _room(self, load: LoadRecord, held: int, most: int) -> tuple[int, str]:
        children = max(1, load.children)
        # Twice the present size: a child that has just started is still growing.
        affordable = (load.available_bytes - RESERVE) // (
            2 * max(_SMALLEST_CHILD, load.rss_bytes // children)
        )
        crowded = is_crowded(load, children)
        if held or (self._limited_at is not None and load.time - self._limited_at < _CALM):
            return self.jobs, "the quota is in full use"
        if not affordable:
            return self.jobs, "memory has no room for another agent"
        if crowded and children >= load.cores:
            return self.jobs, "the CPU is in full use"
        if self.jobs >= most:
            return self.jobs, "that is the most that auto takes"
        if self._limited_at is not None:
            self._limited_at = load.time - _CALM / 2
            return self.jobs + 1, "the 429s have stopped"
        most = load.cores if crowded else most
        return min(
            self.jobs + min(self.jobs, affordable), most
        ), "tasks wait; memory, CPU and quota have room"

    def _decide(self, load: LoadRecord, jobs: int, why: str) -> JobsRecord | None:
        if (max(1, jobs), why) == (self.decision.jobs, self.decision.why):
            return None
        self.decision = JobsRecord(load.time, max(1, jobs), why)
        return self.decision
