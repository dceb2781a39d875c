"""`add`, `send` and `stop` beside `status`, against a live run of 50 tasks; and `open` beside a worktree.

The first five rows are medians of 9, or their slowest, with `jobs: 64` in a repository of one file. `send`
stops a shell task, which starts again, and `stop` includes saving the work.

`open` prints a line of a failed task's work, in the repository of the suite `run`, which has no `setup`. Its
first time is measured once, and the rest are medians of 3. The peer's time depends on the disk.
"""

import itertools
import json
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import monorepo
from benchmarks.harness import Bench, Cost, Row, Sample, faster, require, side_by_side, within
from tests.harness import wait_until

TASKS = 50
ROUNDS = 9


def _commands(bench: Bench) -> Iterator[Row]:
    root, marks = bench.folder / "repo", bench.folder / "started"
    marks.mkdir()
    bench.git(bench.folder, "init", "-q", root)
    (root / "ownership.yaml").write_text("owners: {notes: {paths: [notes]}}")
    bench.git(root, "add", ".")
    bench.git(root, "commit", "-qm", "Start")
    child = f'echo x > "$SUPERVISE_TASK"; touch "{marks}/$SUPERVISE_TASK.$SUPERVISE_ATTEMPT"; exec sleep 600'
    tasks = [{"id": f"t{number}", "paths": ["."], "run": child} for number in range(TASKS)]
    (file := bench.folder / "tasks.yaml").write_text(
        json.dumps({"jobs": 64, "overlap": "merge", "tasks": tasks})
    )
    added, sent, stopped, delays = itertools.count(), itertools.count(), itertools.count(), list[float]()

    def supervise(*words: object) -> Sample:
        return bench.time(["supervise", *words], root)

    def add() -> Sample:
        sample = supervise("add", "--id", name := f"new{next(added)}", "--run", child)
        began = time.time() - sample.seconds
        wait_until((mark := marks / f"{name}.1").exists)
        delays.append(mark.stat().st_mtime - began)
        return sample

    def send() -> Sample:
        sample = supervise("send", name := f"t{next(sent)}", "Mind the tests")
        wait_until((marks / f"{name}.2").exists)
        return sample

    def stop() -> Sample:
        sample = supervise("stop", f"new{next(stopped)}")
        require("cancelled" in sample.out, f"`stop` said {sample.out!r}")
        return sample

    supervise("add", "--file", file)
    try:
        wait_until(lambda: len(list(marks.iterdir())) == TASKS)
        status, *samples = side_by_side(partial(supervise, "status"), add, send, stop, rounds=ROUNDS)
        require(f"{TASKS} running" in status.out, f"`status` said {status.out!r}")
    finally:
        supervise("stop", "--all")
        bench.time(["supervise", "wait"], root, expect=1)
    for name, sample in zip(("add", "send", "stop"), samples, strict=True):
        yield within(f"`{name}`, against `status`", sample, status, at_most=2)
    for which, delay in (("median", statistics.median(delays)), ("slowest", max(delays))):
        work = f"From `add` until its agent runs, the {which}"
        yield Row(work, "", "", delay, "{:.2f} s", at_most=1, costs=(Cost(delay, "s"),))


def _open(bench: Bench) -> Iterator[Row]:
    root, file = monorepo.generate(bench), monorepo.source_file(monorepo.PACKAGES[0])
    bench.time(["supervise", "add", "--id", "it", "--run", f"echo work >> {file}; false"], root)
    report = json.loads(bench.time(["supervise", "wait", "--json"], root, expect=1).out)
    look, numbers = f"tail -1 {file} && test -e node_modules/m999/lib/f0.js", itertools.count()

    def checked(sample: Sample) -> Sample:
        require(sample.out == "work\n", f"the copy has {sample.out!r}")
        return sample

    def ours() -> Sample:
        return checked(bench.time(["supervise", "open", "it", "--", "sh", "-c", look], root))

    def peer() -> Sample:
        script = f'git worktree add -q --detach "$0" "$1" && cp -a node_modules "$0" && cd "$0" && {look}'
        folder = bench.folder / f"worktree{next(numbers)}"
        return checked(bench.time(["sh", "-c", script, folder, report["tasks"][0]["saved"]], root))

    cold = ours()
    warm, worktree = side_by_side(ours, peer, rounds=3)
    yield faster(f"`open` under `{report['isolation']}`, the first time", cold, worktree)
    yield faster("`open` from then on", warm, worktree)


def measure(bench: Bench) -> Iterator[Row]:
    yield from _commands(bench)
    yield from _open(bench)
