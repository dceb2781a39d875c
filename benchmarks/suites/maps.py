"""What a map costs as it grows.

Each run is in a new repository, in `overlay`, with the check `true`. A shell command writes each item's size,
and every output must land and be right. 1,000 items are set against the faster of two runs of 100, one before
and one after. Peak memory is the largest sum of the proportional set sizes of `supervise` and all below it,
sampled with pauses of 20 ms.
"""

import contextlib
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from benchmarks.harness import Bench, Row, Sample, require, within

JOBS = 4
ITEM_BYTES = 1_000_000
COUNT = "mkdir -p text; wc -c < {item} > {output}"


class Scans:
    """A new repository with `count` ignored items, and a map that writes down each one's size."""

    def __init__(self, bench: Bench, count: int, command: str) -> None:
        self.bench, self.count, self.root = bench, count, bench.folder / "scans"
        for old in (self.root, bench.home / ".local/state"):
            shutil.rmtree(old, ignore_errors=True)
        (self.root / "scans").mkdir(parents=True)
        for number in range(count):
            with open(self.root / f"scans/{number:04}.pdf", "wb") as item:
                item.truncate(ITEM_BYTES + number)
        task = {"id": "notes", "map": "scans/*.pdf", "output": "text/{stem}.md", "run": command}
        (self.root / "tasks.yaml").write_text(json.dumps({"jobs": JOBS, "tasks": [task]}))
        (self.root / "ownership.yaml").write_text(json.dumps({"owners": {"text": {"paths": ["text"]}}}))
        (self.root / ".gitignore").write_text("/scans\n")
        for step in (("init", "-q"), ("add", "."), ("commit", "-qm", "base")):
            bench.git(self.root, *step)

    def run(self) -> Sample:
        return self.bench.time(["supervise", "run", "--isolation", "overlay", "--check", "true"], self.root)

    def verify(self) -> None:
        outputs = self.bench.git(self.root, "ls-tree", "-r", "--name-only", "HEAD", "text").splitlines()
        sizes = [int(Path(self.root, output).read_text()) for output in outputs]
        expected = [ITEM_BYTES + number for number in range(self.count)]
        require(sizes == expected, f"{len(sizes)} outputs landed for {self.count} items, or wrong ones")
        require(not self.bench.git(self.root, "status", "--porcelain"), "the checkout is behind its branch")


def _tree_bytes() -> int:
    """Of `supervise` and all below it. Proportional sizes, so that pages shared by forks count once."""
    total = 0
    with contextlib.suppress(psutil.Error, ValueError):  # it has not started, or has ended
        (stopwatch,) = psutil.Process().children()
        (supervise,) = stopwatch.children()
        total, command = supervise.memory_full_info().pss, supervise.cmdline()
        for process in supervise.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                # Between vfork and exec, a child reports its parent's very memory as its own.
                if process.cmdline() != command:
                    total += process.memory_full_info().pss
    return total


def peak_memory(bench: Bench, count: int) -> int:
    """Each child lingers, so that the samples of a short run too find every slot in use."""
    scans, peak = Scans(bench, count, f"{COUNT}; sleep 0.2"), 0
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(scans.run)
        while not wait([run], timeout=0.02).done:
            peak = max(peak, _tree_bytes())
        own = run.result().peak_bytes
    scans.verify()
    require(peak > own / 2, "the samples missed the process tree")
    return peak


def timed(bench: Bench, count: int) -> Sample:
    scans = Scans(bench, count, COUNT)
    sample = scans.run()
    scans.verify()
    return sample


def measure(bench: Bench) -> Iterator[Row]:
    few, many = peak_memory(bench, 21), peak_memory(bench, 210)
    sizes = f"{many / 1e6:.0f} MB", f"{few / 1e6:.0f} MB"
    yield Row(
        "Peak memory of the process tree: 210 items, against 21", *sizes, many / few, "{:.2f}x", None, 1.2
    )
    before, thousand, after = (timed(bench, count) for count in (100, 1000, 100))
    yield within("1,000 items, against 100", thousand, min(before, after), at_most=12)
    cpu = min(before.cpu, after.cpu)
    yield Row(
        "The same, in CPU time",
        f"{thousand.cpu:.3g} s",
        f"{cpu:.3g} s",
        thousand.cpu / cpu,
        "{:.2f}x the time",
    )
