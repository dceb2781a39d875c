"""`check_jobs: auto`: how many checks this machine has room for."""

import time

from supervisor.processes.meter import MachineLoad, Meter
from supervisor.run.scheduling.auto_jobs import MOST_JOBS, RESERVE, WORKING, is_crowded

#: Seconds between samples while the number of checks is changing, and otherwise.
_EAGER, _USUAL = 0.2, 1.0
_SMALLEST_CHECK = 512 * 2**20
_MOST_PER_CORE = 4


class MachineRoom:
    def __init__(self) -> None:
        self._size, self._meter = 2, Meter()
        self._running, self._changed_at, self._sampled_at = 0, 0.0, 0.0

    def size(self, running: int) -> int:
        """Ask several times a second while checks run, from one thread at a time."""
        now = time.monotonic()
        if running != self._running:
            self._running, self._changed_at = running, now
        age, since_sample = now - self._changed_at, now - self._sampled_at
        if not running or (age < _EAGER and since_sample > 2 * _USUAL):  # a quick check is not worth a look
            return self._size
        if since_sample >= (_EAGER if age < 2 * _USUAL else _USUAL):
            load, self._sampled_at = self._meter.read(), now
            if since_sample <= 2 * _USUAL:  # else it is mostly of a time when no check ran
                self._size = room_for(load, running)
        return self._size


def room_for(load: MachineLoad, running: int) -> int:
    """What all of the run uses is put down to its `running` checks, which errs towards fewer."""
    # Twice the present size: a check that has just started is still growing.
    each_bytes = max(_SMALLEST_CHECK, 2 * load.rss_bytes // running)
    by_memory = (load.available_bytes + load.rss_bytes - RESERVE) // each_bytes
    if is_crowded(load, running):
        by_cpu = running - (running > load.cores)
    elif (each_cpu := load.own_cpu / running) > WORKING:
        by_cpu = running + max(1, min(running + 2, int((load.cores - load.all_cpu) / each_cpu)))
    else:
        by_cpu = 2 * running + 2
    return max(1, min(by_memory, by_cpu, _MOST_PER_CORE * load.cores, MOST_JOBS))
