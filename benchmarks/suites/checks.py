"""Landing behind checks that take time, against the first release. They sleep, so that two cores suffice.

Each row is one run of each side with `jobs: 16`, from start to landed. A check sleeps 3 s.

- A check for each: 40 named checks with `check_jobs: auto`, against one check that sleeps for all 40 in turn.
  It is a run's first landing, so all 40 run.
- One breaks the check: one whole check, with `check_jobs: 4`. The 16 agents end together.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, Sample, faster
from benchmarks.installs import install_commit
from benchmarks.monorepo import PACKAGES, source_file
from benchmarks.runs import Runs, Task, edit, small_repository

RELEASED = "d0f5bfe"
SLEEP = "sleep 3"


def _land(runs: Runs, supervise: Path, tasks: list[Task], good: list[str]) -> Sample:
    (file := runs.bench.folder / "tasks.yaml").write_text(json.dumps({"jobs": 16, "tasks": tasks}))
    return runs.landing([supervise, "run", file], list(map(source_file, good)), int(len(good) < len(tasks)))


def per_package(bench: Bench, released: Path) -> Row:
    checks = {name: {"run": SLEEP, "owner": name} for name in PACKAGES[:40]}
    named = Runs(bench, small_repository(bench, "named", 40, checks=checks))
    whole = Runs(bench, small_repository(bench, "whole", 40, check=" && ".join([SLEEP] * 40)))
    tasks = list(map(edit, good := PACKAGES[:16]))
    ours, peer = _land(named, bench.supervise, tasks, good), _land(whole, released, tasks, good)
    return faster("16 tasks in 16 of 40 packages, a check for each", ours, peer, at_least=5)


def one_breaks(bench: Bench, released: Path) -> Iterator[Row]:
    check = f"{SLEEP}; ! ls packages/*/broken"
    ours = Runs(bench, small_repository(bench, "ours", 16, check=check, check_jobs=4))
    peer = Runs(bench, small_repository(bench, "peer", 16, check=check))

    def land(runs: Runs, supervise: Path, culprit: str) -> Sample:
        together, mark = runs.barrier("ready", 16), f"touch packages/{culprit}/broken"
        tasks = [edit(name, mark if name == culprit else ":", together) for name in PACKAGES[:16]]
        return _land(runs, supervise, tasks, [name for name in PACKAGES[:16] if name != culprit])

    for place in (0, 5, 10, 15):
        samples = land(ours, bench.supervise, PACKAGES[place]), land(peer, released, PACKAGES[place])
        yield faster(f"16 results together, and number {place + 1} breaks the check", *samples, at_least=2)


def measure(bench: Bench) -> Iterator[Row]:
    released = install_commit(RELEASED, bench.folder / "released")
    yield per_package(bench, released)
    yield from one_breaks(bench, released)
