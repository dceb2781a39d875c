"""`supervise run`, from start to landed.

The repository is generated: 50,000 small tracked files in 100 packages, and 30,000 ignored ones. After each
command, the diff and the number of commits must be exactly as expected. Unless a row says otherwise, tasks
run four at a time, in `overlay`, with the check `true`.

- One task: the fixed cost of a run, against worktrees.sh. Medians of 9.
- 16 tasks: the peer is worktrees.sh, run once. It installs no dependencies and runs no check. Cold is the
  first run of that kind of workspace, and warm is the median of the next 3.
- Disk: `du` of the workspaces with 9 live agents, less that with 1, over 8. The peer is a worktree plus
  `node_modules`.
- Sleeping tasks: against `xargs -P4 sleep` with the same times in the same order, run at the same moment.
- 1,000 tasks: each edits its own file. Against the faster of two runs of 100, one before and one after.
- Peak memory: the largest resident size of the supervisor, or of any git that it ran.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks.harness import Bench, Cost, Row, faster, peak_memory, require, side_by_side, within
from benchmarks.monorepo import PACKAGES, generate, source_file
from benchmarks.runs import Runs, edit, small_repository


def against_worktrees(runs: Runs) -> Iterator[Row]:
    peer = runs.worktrees()
    for kind, target in (("overlay", 10), ("copy", 2)):
        cold = runs.edits(kind)
        (warm,) = side_by_side(lambda kind=kind: runs.edits(kind), rounds=3)
        yield faster(f"16 one-line tasks, `{kind}`, warm", warm, peer, at_least=target)
        yield faster(f"16 one-line tasks, `{kind}`, cold", cold, peer)


def disk(runs: Runs) -> Iterator[Row]:
    bench = runs.bench

    def held_by(children: int) -> int:
        """Measured from outside, while every child has made its edit and is still alive."""
        edited, measured = runs.barrier("edited", children), runs.barrier("measured", children + 1)
        tasks = [edit(name, then=f"{edited}; {measured}") for name in PACKAGES[:children]]
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(
                runs.supervise, tasks, list(map(source_file, PACKAGES[:children])), jobs=children
            )
            while not run.done() and len(list((bench.folder / "measured").iterdir())) < children:
                wait([run], timeout=0.05)
            homes = (".local/state", ".cache")  # the second is where version 0.1.0 keeps them
            folders = (found for home in homes for found in bench.home.glob(f"{home}/supervise/*/overlay"))
            size = sum(map(bench.disk_bytes, folders))
            (bench.folder / "measured" / "done").touch()
            run.result()
        return size

    held_by(1)  # so that both runs find the same left by the one before
    one = held_by(1)
    extra = (held_by(9) - one) / 8
    require(extra > 0, "the workspaces were not where they were looked for")
    tree = bench.folder / "worktree"
    bench.git(runs.root, "worktree", "add", "-q", "--detach", tree)
    peer = bench.disk_bytes(tree) + bench.disk_bytes(runs.root / "node_modules")
    bench.git(runs.root, "worktree", "remove", tree)
    sizes = f"{extra / 1e6:.2f} MB", f"{peer / 1e6:.0f} MB"
    costs = (Cost(extra / 1e6, "MB"),)
    yield Row("Disk per extra `overlay` agent", *sizes, extra / peer, "{:.2%}", at_most=0.02, costs=costs)


def sleepers(runs: Runs) -> Iterator[Row]:
    naps = [1 + number * 5 % 8 for number in range(24)]
    tasks = [edit(name, first=f"sleep {nap}") for name, nap in zip(PACKAGES, naps, strict=False)]
    with ThreadPoolExecutor(1) as pool:  # the peer only sleeps, so the two can share the machine
        listed = " ".join(map(str, naps)).encode()
        peer = pool.submit(runs.bench.time, ["xargs", "-P4", "-n1", "sleep"], runs.root, listed)
        ours = runs.supervise(tasks, list(map(source_file, PACKAGES[:24])))
    yield within("24 sleeping tasks of 1-8 s", ours, peer.result(), at_most=1.15)


def many(runs: Runs) -> Iterator[Row]:
    before, thousand, after = map(runs.trivial, (100, 1000, 100))
    yield within("1,000 trivial tasks, against 100", thousand, min(before, after), at_most=12)
    yield peak_memory("Peak memory with 1,000 tasks", thousand, at_most=200)


def fixed_cost(bench: Bench) -> Iterator[Row]:
    runs, file = Runs(bench, small_repository(bench, "tiny", 1)), source_file("p00")
    ours, peer = side_by_side(
        lambda: runs.supervise([edit("p00")], [file]), lambda: runs.worktrees(1), rounds=9
    )
    yield within("One task in a repository of two files", ours, peer)


def measure(bench: Bench) -> Iterator[Row]:
    yield from fixed_cost(bench)
    runs = Runs(bench, generate(bench))
    for part in (against_worktrees, disk, sleepers, many):
        yield from part(runs)
