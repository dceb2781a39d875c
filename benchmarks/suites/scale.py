"""What large inputs cost: many tasks, many mistakes, many owners and a long diff.

CPU time and memory cover `supervise` and every process that it waited for, start-up included.

- `--dry-run`, misspelt `needs` and `who`: medians of 3. Of the tasks of 100 owners, most wait. Each owner of
  `who` has an extension of its own.
- `show`: held work of 300 new files of 1 MB, shown into a file that must hold every line. The files are small
  because git keeps the one that it compares in memory.
- Trivial tasks: once each, after a run that warms the workspaces, with at most 1,024 open files.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Row, Sample, cpu_within, peak_memory, require, side_by_side
from benchmarks.monorepo import generate
from benchmarks.runs import Runs

TASKS = 10_000
OWNERS = 2_000
DIFF_MEGABYTES = 300
OPEN_FILES = 1024
#: The most CPU time that ten times the input may take.
LINEAR = 12


def _repository(bench: Bench, name: str, owners: dict[str, object]) -> Path:
    root = bench.folder / name
    bench.git(bench.folder, "init", "-q", root)
    (root / "ownership.yaml").write_text(json.dumps({"owners": owners}))
    bench.git(root, "add", ".")
    bench.git(root, "commit", "-qm", "base")
    return root


def _task_file(bench: Bench, tasks: list[dict[str, object]]) -> Path:
    file = bench.folder / "tasks.yaml"
    file.write_text(json.dumps({"jobs": 4, "tasks": tasks}))
    return file


def _growth(work: str, size: int, sample: Callable[[int], Sample]) -> Row:
    """`work` has a place for the size."""
    large, small = side_by_side(partial(sample, size), partial(sample, size // 10), rounds=3)
    return cpu_within(f"{work.format(f'{size:,}')}, against {size // 10:,}", large, small, at_most=LINEAR)


def reading(bench: Bench) -> Iterator[Row]:
    root = _repository(bench, "reading", {f"o{n}": {"paths": [f"o{n}"]} for n in range(100)})

    def dry_run(scope: Callable[[int], dict[str, object]], count: int) -> Sample:
        file = _task_file(bench, [{"id": f"task{n}", "run": "true", **scope(n)} for n in range(count)])
        sample = bench.time(["supervise", "run", file, "--dry-run", "--json"], root)
        require(len(json.loads(sample.out)["tasks"]) == count, "the dry run left tasks out")
        return sample

    def mistakes(count: int) -> Sample:
        tasks = [
            {"id": f"task{n}", "paths": [f"f{n}"], "run": "true", "needs": [f"tusk{n}"]} for n in range(count)
        ]
        sample = bench.time(["supervise", "run", _task_file(bench, tasks), "--dry-run"], root, expect=2)
        require("tusk0" in sample.err, f"the first mistake was not named\n{sample.err[:2000]}")
        return sample

    apart = partial(dry_run, lambda n: {"paths": [f"f{n}"]})
    sharing = partial(dry_run, lambda n: {"owner": f"o{n % 100}"})
    yield _growth("`--dry-run` of {} tasks with a file each", TASKS, apart)
    yield _growth("`--dry-run` of {} tasks of 100 owners", TASKS, sharing)
    yield _growth("Refusing {} misspelt `needs`", TASKS, mistakes)


def who(bench: Bench) -> Iterator[Row]:
    roots = {
        count: _repository(bench, f"who{count}", {f"o{n}": {"paths": [f"**/*.e{n}"]} for n in range(count)})
        for count in (OWNERS, OWNERS // 10)
    }

    def ask(count: int) -> Sample:
        sample = bench.time(["supervise", "who", "src/file.e7"], roots[count])
        require("owned by o7\n" in sample.out, f"who said {sample.out!r}")
        return sample

    yield _growth("`who` with {} owners of `**/*.ext`", OWNERS, ask)


def long_diff(bench: Bench) -> Iterator[Row]:
    """In files of 1 MB, since git holds the file that it compares in memory."""
    root, shown = _repository(bench, "diff", {"data": {"paths": ["data"]}}), bench.folder / "shown"
    lines = 10_000
    write = f'seq -f "$n %095.0f" {lines} > data/$n'
    script = f"mkdir data; for n in $(seq 100 {99 + DIFF_MEGABYTES}); do {write}; done"
    file = _task_file(bench, [{"id": "long", "owner": "data", "run": script, "review": True}])
    bench.time(["supervise", "run", file], root)
    sample = bench.time(["sh", "-c", 'exec supervise show long > "$0"', shown], root)
    with shown.open("rb") as text:
        added = sum(line.startswith(b"+") and not line.startswith(b"+++") for line in text)
    require(added == DIFF_MEGABYTES * lines, f"{added} added lines were shown")
    yield peak_memory(f"Peak memory of `show` with a diff of {DIFF_MEGABYTES} MB", sample, at_most=200)


def many(bench: Bench) -> Iterator[Row]:
    runs = Runs(bench, generate(bench), open_files=OPEN_FILES)
    runs.trivial(4)  # so that neither side pays for the first workspaces
    small, large = runs.trivial(TASKS // 10), runs.trivial(TASKS)
    yield cpu_within(f"{TASKS:,} trivial tasks, against {TASKS // 10:,}", large, small, at_most=LINEAR)
    yield peak_memory(f"Peak memory with {TASKS:,} tasks", large, at_most=200)


def measure(bench: Bench) -> Iterator[Row]:
    for part in (reading, who, long_diff, many):
        yield from part(bench)
