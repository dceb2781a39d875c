"""`supervise run`, from start to landed."""

import json
import shlex
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks.harness import Bench, Cost, Row, Sample, faster, peak_memory, require, side_by_side, within
from benchmarks.monorepo import PACKAGES, generate, source_file

Task = dict[str, object]
EDIT = "echo '// edit' >>"


def _edit(package: str, first: str = ":", then: str = ":") -> Task:
    return {"id": package, "owner": package, "run": f"set -e; {first}; {EDIT} {source_file(package)}; {then}"}


class Runs:
    """Every run starts where the last one landed, and must add exactly the expected lines."""

    def __init__(self, bench: Bench, root: Path, open_files: int | None = None) -> None:
        self.bench, self.root = bench, root
        # The hard limit too, or `supervise` would raise its own.
        self._prefix = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"] if open_files else []

    def landing(self, argv: list[object], files: list[str], expect: int = 0) -> Sample:
        bench, root = self.bench, self.root
        base = bench.git(root, "rev-parse", "HEAD")
        sample = bench.time([*self._prefix, *argv], root, expect=expect)
        changed = bench.git(root, "diff", "--numstat", base, "HEAD").splitlines()
        require(
            sorted(changed) == sorted(f"1\t0\t{file}" for file in files), f"{argv[0]} landed {changed[:20]}"
        )
        commits = bench.git(root, "rev-list", "--count", f"{base}..HEAD")
        require(int(commits) == len(files), f"{argv[0]} made {commits} commits for {len(files)} tasks")
        require(
            not bench.git(root, "status", "--porcelain"), f"{argv[0]} left the checkout behind its branch"
        )
        return sample

    def supervise(
        self, tasks: list[Task], files: list[str], kind: str = "overlay", jobs: int = 4, check: str = "true"
    ) -> Sample:
        file = self.bench.folder / "tasks.yaml"
        file.write_text(json.dumps({"jobs": jobs, "tasks": tasks}))
        argv: list[object] = ["supervise", "run", file, "--json", "--isolation", kind, "--check", check]
        return self.landing(argv, files, expect=int(len(files) < len(tasks)))

    def edits(self, kind: str) -> Sample:
        return self.supervise(list(map(_edit, PACKAGES[:16])), list(map(source_file, PACKAGES[:16])), kind)

    def trivial(self, count: int) -> Sample:
        files = [source_file(PACKAGES[number % 100], number // 100) for number in range(count)]
        tasks: list[Task] = [{"id": f"t{n}", "paths": [f], "run": f"{EDIT} {f}"} for n, f in enumerate(files)]
        return self.supervise(tasks, files)

    def worktrees(self, count: int = 16) -> Sample:
        files = list(map(source_file, PACKAGES[:count]))
        script = Path(__file__).parent.parent / "worktrees.sh"
        return self.landing(["sh", script, self.bench.folder / "worktrees", *files], files)

    def barrier(self, name: str, size: int) -> str:
        """Shell: waits until `size` children have come this far."""
        folder = self.bench.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        place = shlex.quote(str(folder))
        poll = f"for i in $(seq 1200); do set -- {place}/*; [ $# -lt {size} ] || break; sleep 0.05; done"
        return f"touch {place}/$SUPERVISE_TASK; {poll}; [ $# = {size} ]"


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
        tasks = [_edit(name, then=f"{edited}; {measured}") for name in PACKAGES[:children]]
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
    yield Row("Disk per extra `overlay` child", *sizes, extra / peer, "{:.2%}", at_most=0.02, costs=costs)


def sleepers(runs: Runs) -> Iterator[Row]:
    naps = [1 + number * 5 % 8 for number in range(24)]
    tasks = [_edit(name, first=f"sleep {nap}") for name, nap in zip(PACKAGES, naps, strict=False)]
    with ThreadPoolExecutor(1) as pool:  # the peer only sleeps, so the two can share the machine
        listed = " ".join(map(str, naps)).encode()
        peer = pool.submit(runs.bench.time, ["xargs", "-P4", "-n1", "sleep"], runs.root, listed)
        ours = runs.supervise(tasks, list(map(source_file, PACKAGES[:24])))
    yield within("24 sleeping tasks of 1-8 s", ours, peer.result(), at_most=1.15)


def one_breaks(runs: Runs) -> Iterator[Row]:
    def checks(culprit: str) -> int:
        (tally := runs.bench.folder / "tally").write_text("")
        together, mark = runs.barrier("ready", 16), f"packages/{culprit}/broken"
        tasks = [_edit(name, f"touch {mark}" if name == culprit else ":", together) for name in PACKAGES[:16]]
        good = [source_file(name) for name in PACKAGES[:16] if name != culprit]
        runs.supervise(tasks, good, jobs=16, check=f"echo >> {shlex.quote(str(tally))}; test ! -e {mark}")
        return len(tally.read_text())

    worst = max(checks(PACKAGES[position]) for position in (0, 5, 10, 15))
    work = "16 results together, one breaks the check"
    yield Row(work, "", "", worst, "{:.0f} checks", at_most=10, costs=(Cost(worst, "checks"),))


def many(runs: Runs) -> Iterator[Row]:
    before, thousand, after = map(runs.trivial, (100, 1000, 100))
    yield within("1,000 trivial tasks, against 100", thousand, min(before, after), at_most=12)
    yield peak_memory("Peak memory with 1,000 tasks", thousand, at_most=200)


def fixed_cost(bench: Bench) -> Iterator[Row]:
    root, file = bench.folder / "tiny", source_file("p00")
    (root / file).parent.mkdir(parents=True)
    (root / file).touch()
    (root / "ownership.yaml").write_text(json.dumps({"owners": {"p00": {"paths": ["packages/p00"]}}}))
    for step in (("init", "-q"), ("add", "."), ("commit", "-qm", "base")):
        bench.git(root, *step)
    runs = Runs(bench, root)
    ours, peer = side_by_side(
        lambda: runs.supervise([_edit("p00")], [file]), lambda: runs.worktrees(1), rounds=9
    )
    yield within("One task in a repository of two files", ours, peer)


def measure(bench: Bench) -> Iterator[Row]:
    yield from fixed_cost(bench)
    runs = Runs(bench, generate(bench))
    for part in (against_worktrees, disk, sleepers, one_breaks, many):
        yield from part(runs)
