"""Runs of one-line tasks, each of which must land exactly what was expected."""

import json
import shlex
import shutil
from pathlib import Path

from benchmarks.harness import Bench, Sample, require
from benchmarks.monorepo import PACKAGES, source_file

Task = dict[str, object]
EDIT = "echo '// edit' >>"


def edit(package: str, first: str = ":", then: str = ":") -> Task:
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
        return self.supervise(list(map(edit, PACKAGES[:16])), list(map(source_file, PACKAGES[:16])), kind)

    def trivial(self, count: int) -> Sample:
        files = [source_file(PACKAGES[number % 100], number // 100) for number in range(count)]
        tasks: list[Task] = [{"id": f"t{n}", "paths": [f], "run": f"{EDIT} {f}"} for n, f in enumerate(files)]
        return self.supervise(tasks, files)

    def worktrees(self, count: int = 16) -> Sample:
        files = list(map(source_file, PACKAGES[:count]))
        script = Path(__file__).parent / "worktrees.sh"
        return self.landing(["sh", script, self.bench.folder / "worktrees", *files], files)

    def barrier(self, name: str, size: int) -> str:
        """Shell: waits until `size` children have come this far."""
        folder = self.bench.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        place = shlex.quote(str(folder))
        poll = f"for i in $(seq 1200); do set -- {place}/*; [ $# -lt {size} ] || break; sleep 0.05; done"
        return f"touch {place}/$SUPERVISE_TASK; {poll}; [ $# = {size} ]"


def small_repository(bench: Bench, name: str, packages: int, **keys: object) -> Path:
    """With one file in each package. `keys` go into ownership.yaml."""
    root, owners = bench.folder / name, {}
    for package in PACKAGES[:packages]:
        (file := root / source_file(package)).parent.mkdir(parents=True)
        file.touch()
        owners[package] = {"paths": [f"packages/{package}"]}
    (root / "ownership.yaml").write_text(json.dumps({"owners": owners, **keys}))
    for step in (("init", "-q"), ("add", "."), ("commit", "-qm", "base")):
        bench.git(root, *step)
    return root
