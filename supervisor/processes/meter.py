"""What this process and all below it use of the machine."""

import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple

_CGROUP = Path("/sys/fs/cgroup")


class MachineLoad(NamedTuple):
    """One reading of what the run, and the whole machine, are using."""

    processes: int
    rss_bytes: int
    #: Cores in use since the last reading, by the tree and by everything.
    own_cpu: float
    all_cpu: float
    cores: int
    available_bytes: int


class Meter:
    def __init__(self) -> None:
        own = os.times()
        self._last = time.monotonic(), sum(own[:4])
        #: The whole machine's seconds of CPU at the last reading: all, and those that were idle.
        self._machine: tuple[float, float] | None = None

    def read(self) -> MachineLoad:
        import psutil  # a run that is over in a moment never pays for it

        me = psutil.Process()
        processes = rss = 0
        seconds = 0.0
        for process in (me, *me.children(recursive=True)):
            with contextlib.suppress(psutil.Error), process.oneshot():
                rss += process.memory_info().rss
                seconds += sum(process.cpu_times()[:4])
                processes += 1
        (then, before), now = self._last, time.monotonic()
        self._last = now, seconds
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        own = min(cores, max(0.0, seconds - before) / (now - then))
        times = psutil.cpu_times()
        machine = sum(times), times.idle + getattr(times, "iowait", 0)
        total, idle = (new - old for new, old in zip(machine, self._machine or machine, strict=True))
        everything, self._machine = max(own, cores * (1 - idle / total) if total > 0 else 0), machine
        available = min(psutil.virtual_memory().available, _left_in_container())
        return MachineLoad(processes, rss, round(own, 2), round(everything, 2), cores, int(available))


def _left_in_container() -> float:
    try:
        counters = dict(map(str.split, (_CGROUP / "memory.stat").read_text().splitlines()))
        return int((_CGROUP / "memory.max").read_text()) - int(counters["anon"])
    except (OSError, ValueError, KeyError):  # no such limit
        return float("inf")
