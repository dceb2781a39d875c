"""What suites share: a sealed place to work, timing, and rows to report."""

import contextlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.harness import SUPERVISE, sealed_environment

# A small process of its own, because a child's peak memory starts at its parent's.
_STOPWATCH = """
import os, signal, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=[signal.SIGPIPE])
_, status, usage = os.wait4(child, 0)
seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
with open(sys.argv[1], "w") as report:
    print(os.waitstatus_to_exitcode(status), seconds, cpu, usage.ru_maxrss, file=report)
"""


class WrongResult(Exception):
    """A measured command did not do its work, so its time means nothing."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise WrongResult(complaint)


class Sample(NamedTuple):
    seconds: float
    #: CPU time and peak memory cover the process and those that it waited for.
    cpu: float
    peak_bytes: int
    out: str
    err: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s"


class Cost(NamedTuple):
    """Something that `supervise` used, so that less is better."""

    amount: float
    unit: str


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    value: float
    #: How a value is written, such as "{:.1f}x faster".
    shape: str
    at_least: float | None = None
    at_most: float | None = None
    #: What is compared with another copy of `supervise`.
    costs: tuple[Cost, ...] = ()

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return not too_low and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = ", ".join(
            f"{word} {self.shape.format(limit)}" for word, limit in bounds if limit is not None
        )
        cells = (self.work, self.ours, self.peer, self.shape.format(self.value), target)
        return f"| {' | '.join(cells)}{'' if self.met else ': **missed**'} |"


HEADING = "| Work | `supervise` | Peer | Result | Target |\n|---|---|---|---|---|"


def _times(sample: Sample) -> tuple[Cost, ...]:
    return Cost(sample.seconds, "s"), Cost(sample.cpu, "s of CPU")


def faster(work: str, ours: Sample, peer: Sample, at_least: float | None = None) -> Row:
    ratio = peer.seconds / ours.seconds
    return Row(work, str(ours), str(peer), ratio, "{:.1f}x as fast", at_least=at_least, costs=_times(ours))


def within(work: str, ours: Sample, peer: Sample, at_most: float | None = None) -> Row:
    ratio = ours.seconds / peer.seconds
    return Row(work, str(ours), str(peer), ratio, "{:.2f}x the time", at_most=at_most, costs=_times(ours))


def cpu_within(work: str, ours: Sample, peer: Sample, at_most: float | None = None) -> Row:
    cells, costs = (f"{ours.cpu:.3g} s", f"{peer.cpu:.3g} s"), (Cost(ours.cpu, "s of CPU"),)
    return Row(work, *cells, ours.cpu / peer.cpu, "{:.2f}x the CPU time", at_most=at_most, costs=costs)


def peak_memory(work: str, ours: Sample, at_most: float) -> Row:
    size = ours.peak_bytes / 1e6
    return Row(work, "", "", size, "{:.0f} MB", at_most=at_most, costs=(Cost(size, "MB"),))


def side_by_side(*sides: Callable[[], Sample], rounds: int = 5, shuffled: bool = False) -> list[Sample]:
    """Each side's median. They take turns, so that a busy spell slows all of them.

    `shuffled` gives each round a new order, for sides whose time depends on what ran just before.
    """
    taken: list[list[Sample]] = [[] for _ in sides]
    turns, chance = list(zip(sides, taken, strict=True)), random.Random(0)
    for _ in range(rounds):
        if shuffled:
            chance.shuffle(turns)
        for side, samples in turns:
            samples.append(side())
    return [statistics.median_low(samples) for samples in taken]


class Bench:
    """A suite's own directory and HOME. The `supervise` to measure is first on PATH."""

    def __init__(self, folder: Path, supervise: Path) -> None:
        self.folder, self.supervise = folder, supervise
        self.home = folder / "home"
        self.env = sealed_environment(self.home)
        self.env["PATH"] = os.pathsep.join([str(supervise.parent), os.environ["PATH"]])

    def time(self, argv: Sequence[object], cwd: Path, stdin: bytes = b"", expect: int = 0) -> Sample:
        words = list(map(str, argv))
        with tempfile.NamedTemporaryFile("r") as report:
            stopwatch = [sys.executable, "-I", "-S", "-c", _STOPWATCH, report.name, *words]
            done = subprocess.run(stopwatch, cwd=cwd, env=self.env, input=stdin, capture_output=True)
            out, err = os.fsdecode(done.stdout), os.fsdecode(done.stderr)
            require(done.returncode == 0, f"cannot run {words[0]}\n{err}")
            code, seconds, cpu, peak = map(float, report.read().split())
        require(code == expect, f"`{' '.join(words)}` exited {code:.0f}\n{out[-2000:]}{err[-2000:]}")
        return Sample(seconds, cpu, int(peak) * (1 if sys.platform == "darwin" else 1024), out, err)

    def git(self, cwd: Path, *args: object, stdin: bytes = b"") -> str:
        return self.time(["git", *args], cwd, stdin).out.rstrip("\n")

    def disk_bytes(self, path: Path) -> int:
        return int(self.time(["du", "-sk", path], self.folder).out.split()[0]) * 1024


@contextlib.contextmanager
def temporary_bench(supervise: Path = SUPERVISE) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="supervise-bench-") as folder:
        yield Bench(Path(folder).resolve(), supervise)
