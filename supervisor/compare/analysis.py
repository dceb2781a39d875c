"""What repeated runs of the same tasks show, and what they do not. Pure.

A cause needs half of the agents' extra time. For `limits`, that was held by the gateway or followed a 429.
For `memory` and `cpu` it was spent elsewhere, while half of the samples had under 256 MiB free, or 90% of the
cores busy. Only tasks that succeeded in every run count.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from boundary.words import abridged
from supervisor.config.units import format_duration
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.measurements import LoadRecord
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.timing import backoff

Jobs = int | Literal["auto"]

ENOUGH_RUNS = 3
_MARGIN = 1.05  # a smaller difference between medians is not worth a verdict
_SLOWER = 1.1
_MOST = 0.5  # of the extra time, or of the samples
_ENOUGH_SAMPLES = 3
_SATURATED = 0.9
_SHORT_OF_MEMORY = 256 * 2**20


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    greatest: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread | None":
        known = list(values)
        return cls(median(known), min(known), max(known)) if known else None

    def clearly_below(self, other: "Spread", margin: float) -> bool:
        return self.greatest < other.least and self.median * margin < other.median


@dataclass(frozen=True)
class Bottleneck:
    kind: Literal["limits", "cpu", "memory"]
    evidence: str


@dataclass
class Setting:
    jobs: Jobs
    #: Only those that ran to their end.
    runs: list[Snapshot]
    wall: Spread | None = None
    #: The serial sum over the median wall time.
    speedup: float | None = None
    #: Each task's median time, over its median time at one job.
    slowdowns: dict[str, float] = field(default_factory=dict)
    cause: Bottleneck | None = None

    @property
    def children(self) -> int:
        return max((run.peaks.children for run in self.runs), default=0)


@dataclass
class Comparison:
    #: All of them, in the order in which they ran.
    runs: list[Snapshot]
    settings: list[Setting]
    serial_sum: float | None = None
    winner: Jobs | None = None
    #: What keeps the records from naming a winner or a cause.
    missing: list[str] = field(default_factory=list)


def wall_time(run: Snapshot) -> float | None:
    """From when its tasks were queued, which is after its workspaces were warmed."""
    queued = [a.queued for task in run.tasks for a in task.attempts if a.queued is not None]
    return run.run.ended - min(queued) if run.run.ended and queued else None


def succeeded(run: Snapshot) -> frozenset[str]:
    return frozenset(task.id for task in run.tasks if task.state in SUCCEEDED)


def compare(jobs: Sequence[Jobs], runs: Sequence[Snapshot]) -> Comparison:
    finished = [run for run in runs if run.run.state == "finished"]
    settings = [Setting(j, [run for run in finished if (run.run.jobs or "auto") == j]) for j in jobs]
    for setting in settings:
        setting.wall = Spread.of(wall for run in setting.runs if (wall := wall_time(run)))
    outcomes = [succeeded(run) for run in finished]
    common = sorted(frozenset.intersection(*outcomes)) if outcomes else []
    result = Comparison(list(runs), settings, missing=_flaws(settings, outcomes))
    sound = not result.missing
    if sound:
        result.winner = _winner(settings, result.missing)
    serial = next((setting for setting in settings if setting.jobs == 1), None)
    if serial is None:
        result.missing.append("the serial sum and the slow-downs need 1 among --jobs")
    elif serial.runs and common:
        alone = _task_times(serial, common)
        result.serial_sum = sum(alone.values())
        # A wall time that includes other tasks, or their failures, is no match for this sum.
        whole = all(len(run.tasks) == len(common) for run in finished)
        for setting in filter(lambda setting: setting.runs, settings):
            times = _task_times(setting, common)
            setting.slowdowns = {name: times[name] / alone[name] for name in common if alone[name]}
            setting.speedup = result.serial_sum / setting.wall.median if setting.wall and whole else None
            if sound and setting is not serial:
                setting.cause = _cause(setting, serial, common, result.missing)
    return result


def _flaws(settings: Sequence[Setting], outcomes: Sequence[frozenset[str]]) -> list[str]:
    flaws = []
    if len(settings) < 2:
        flaws.append("there is only one setting; give --jobs two or more")
    if (fewest := min(len(setting.runs) for setting in settings)) < ENOUGH_RUNS:
        flaws.append(
            f"each setting needs {ENOUGH_RUNS} finished runs, not {fewest}; use --repeat {ENOUGH_RUNS}"
        )
    if len(set(outcomes)) > 1:
        uneven = sorted(frozenset.union(*outcomes) - frozenset.intersection(*outcomes))
        flaws.append(f"the runs did different work: {abridged(uneven)} succeeded in only some")
    elif outcomes and not outcomes[0]:
        flaws.append("no task succeeded")
    return flaws


def _winner(settings: Sequence[Setting], missing: list[str]) -> Jobs | None:
    walls = sorted(((s.wall, s) for s in settings if s.wall), key=lambda pair: pair[0].median)
    (fastest, best), *others = walls
    numbered = [s for _, s in others if "auto" not in (s.jobs, best.jobs)]
    if twins := [s.jobs for s in numbered if s.children == best.children]:
        alike = _listed([best.jobs, *twins])
        missing.append(f"--jobs {alike} are alike for these tasks: at most {best.children} ran at once")
    close = [s.jobs for wall, s in others if s.jobs not in twins and not fastest.clearly_below(wall, _MARGIN)]
    if close:
        missing.append(
            f"the wall times of --jobs {_listed([best.jobs, *close])} overlap or lie within {_MARGIN - 1:.0%}"
        )
    if not twins and not close:
        return best.jobs
    if beaten := [s.jobs for _, s in others if s.jobs not in (*twins, *close)]:
        missing[-1] += f", though {best.jobs} clearly beats {_listed(beaten)}"
    return None


def _listed(jobs: Sequence[Jobs]) -> str:
    *first, last = map(str, jobs)
    return f"{', '.join(first)} and {last}" if first else last


def _task_times(setting: Setting, names: Sequence[str]) -> dict[str, float]:
    return {name: median(run.splits[name].child or 0.0 for run in setting.runs) for name in names}


def _cause(setting: Setting, serial: Setting, names: Sequence[str], missing: list[str]) -> Bottleneck | None:
    """Why the children took longer than alone, if they did."""

    def child(run: Snapshot) -> float:
        return sum(run.splits[name].child or 0 for name in names)

    def limited(run: Snapshot) -> float:
        waits = backoff(run.requests)
        return sum((run.splits[name].held or 0) + waits.get(name, 0) for name in names)

    def upstream(run: Snapshot) -> float:
        return sum(run.splits[name].requests or 0 for name in names)

    def growth(measure: Callable[[Snapshot], float]) -> float:
        return median(map(measure, setting.runs)) - median(map(measure, serial.runs))

    alone, together = Spread.of(map(child, serial.runs)), Spread.of(map(child, setting.runs))
    if not alone or not together or together.median <= alone.median * _SLOWER:
        return None
    where, extra = f"at --jobs {setting.jobs}", growth(child)
    if not alone.clearly_below(together, _SLOWER):
        missing.append(f"the slow-down {where} lies within the spread between runs")
        return None
    of_extra = f"of the {format_duration(extra)} that the tasks lost"
    if (waited := min(extra, growth(limited))) >= _MOST * extra:
        return Bottleneck("limits", f"{format_duration(waited)} {of_extra} went on waiting for rate limits")
    if (asked := min(extra, growth(upstream))) >= _MOST * extra:
        missing.append(f"{where}, {format_duration(asked)} {of_extra} were in requests; no record says why")
        return None
    if extra - max(0, waited) - max(0, asked) >= _MOST * extra:
        if (share := _share(setting, _short_of_memory)) >= _MOST > _share(serial, _short_of_memory):
            return Bottleneck("memory", f"memory was nearly used up in {share:.0%} of the samples")
        if (share := _share(setting, _saturated)) >= _MOST:
            return Bottleneck("cpu", f"the CPU was saturated in {share:.0%} of the samples")
    if any(
        run.total.unmetered or "agent" in run.total.tokens_from or run.run.gateway == "off"
        for run in setting.runs
    ):
        why = "model traffic was not all recorded"
    elif len(_samples(setting)) < _ENOUGH_SAMPLES:
        why = "the runs were too short to sample the machine"
    else:
        why = "neither limits, CPU nor memory account for most of it"
    missing.append(f"the slow-down {where} has no known cause: {why}")
    return None


def _samples(setting: Setting) -> list[LoadRecord]:
    return [load for run in setting.runs for load in run.loads if load.children]


def _share(setting: Setting, holds: Callable[[LoadRecord], bool]) -> float:
    samples = _samples(setting)
    return sum(map(holds, samples)) / len(samples) if len(samples) >= _ENOUGH_SAMPLES else 0.0


def _saturated(load: LoadRecord) -> bool:
    """Children that only wait lose nothing to a machine that others keep busy."""
    return load.all_cpu >= _SATURATED * load.cores and load.own_cpu >= _MOST * load.cores


def _short_of_memory(load: LoadRecord) -> bool:
    return load.available_bytes < _SHORT_OF_MEMORY
