"""One batch of past changes, run together as tasks."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.harness import Bench, require
from benchmarks.replay import child
from benchmarks.replay.clone import Clone
from boundary.backtest import Batch
from boundary.history import Versions
from boundary.ownership import OWNERSHIP_FILE, Ownership
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import render_ownership
from boundary.patterns import Pattern
from supervisor.git.command import Git
from supervisor.git.reader import ObjectReader

Files = Mapping[str, Versions]
#: Gives the keys of a task that changes these paths.
Scoping = Callable[[list[str], Ownership], dict[str, object]]


class Outcome(NamedTuple):
    tasks: int
    landed: int
    attempts: int
    rounds: int
    #: The files that were compared with the history. Any that differs is a wrong result.
    intact: int


def total(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*map(sum, zip(*outcomes, strict=True)))


def everything(paths: list[str], ownership: Ownership) -> dict[str, object]:
    return {"paths": ["."], "allow": ["."], "overlap": "merge"}


def all_owners(paths: list[str], ownership: Ownership) -> dict[str, object]:
    if any(path in ownership.reserved and path not in ownership.merge for path in paths):
        return {"exclusive": True}
    unowned = [Pattern.for_path(path).text for path in paths if not ownership.owner_of(path)]
    owners = sorted(set(filter(None, map(ownership.owner_of, paths))))
    return {"owner": owners, "paths": unowned} if paths else everything(paths, ownership)


def main_owner(paths: list[str], ownership: Ownership) -> dict[str, object]:
    """The owner of most of the paths. A change that touches no owner gets its own paths."""
    owners = Counter(ownership.owner_of(path) for path in paths if path not in ownership.reserved)
    if main := next((name for name, _ in owners.most_common() if name), None):
        return {"owner": main}
    return {"paths": [Pattern.for_path(path).text for path in paths] or ["."]}


def rounds(starts: Iterable[float], seconds: float) -> int:
    """The length of the longest chain of attempts in which each started after the one before had ended."""
    length, free_at = 0, float("-inf")
    for start in sorted(starts):
        if start >= free_at:
            length, free_at = length + 1, start + seconds
    return length


def run_batch(bench: Bench, clone: Clone, batch: Batch, scoping: Scoping, seconds: float) -> Outcome:
    with clone.checkout(batch[0].parent) as root:
        ownership = _commit_plan(bench, root)
        before = _files_at_head(bench, root)
        jobs = {f"t{number}": root.parent / f"t{number}" for number in range(len(batch))}
        with closing(ObjectReader(Git(root))) as reader:
            work = {
                name: _write_job(folder, change.files, reader, seconds)
                for (name, folder), change in zip(jobs.items(), batch, strict=True)
            }
        tasks = [
            {"id": name, "run": shlex.join([sys.executable, "-I", "-S", child.__file__, str(folder)])}
            | scoping([path for path in work[name] if path not in ownership.discard], ownership)
            for name, folder in jobs.items()
        ]
        report = _run(bench, root, {"jobs": len(batch), "gateway": "off", "tasks": tasks})
        landed = [task for task in report["tasks"] if task["state"] in ("landed", "unchanged")]
        after, touches = _files_at_head(bench, root), Counter(p for files in work.values() for p in files)
        expected = {
            path: new
            for task in landed
            for path, (old, new) in work[task["id"]].items()
            if touches[path] == 1 and before.get(path) == old and path not in task["discarded"]
        }
        damaged = [path for path, new in expected.items() if after.get(path) != new]
        require(not damaged, f"after {batch[-1].commit}, these differ from the history: {damaged}")
        logs = (folder / "starts" for folder in jobs.values())
        starts = [float(line) for log in logs if log.exists() for line in log.read_text().split()]
        return Outcome(len(batch), len(landed), len(starts), rounds(starts, seconds), len(expected))


def _commit_plan(bench: Bench, root: Path) -> Ownership:
    """Commits what `plan --write` proposes, less the commands, since nothing is built."""
    file = root / OWNERSHIP_FILE
    file.unlink(missing_ok=True)
    bench.time(["supervise", "plan", "--write"], root)
    spec = replace(
        parse_ownership(file.read_bytes()).spec, setup=None, regenerate=None, check=None, checks={}
    )
    file.write_text(render_ownership(spec))
    bench.git(root, "add", "--force", OWNERSHIP_FILE)
    bench.git(root, "commit", "--quiet", "--all", "--allow-empty", "--message", "Add the plan")
    return Ownership(spec)


def _files_at_head(bench: Bench, root: Path) -> dict[str, str]:
    entries = bench.git(root, "ls-tree", "-r", "-z", "HEAD").split("\0")[:-1]
    return {path: header.split()[2] for header, _, path in (entry.partition("\t") for entry in entries)}


def _write_job(folder: Path, files: Files, reader: ObjectReader, seconds: float) -> Files:
    """Returns the files that the child will change: those whose content the clone holds."""
    folder.mkdir()
    held = {None}
    for name in {name for versions in files.values() for name in versions if name}:
        if found := reader.find(name):
            (folder / name).write_bytes(found.content)
            held.add(name)
    files = {path: both for path, both in files.items() if held.issuperset(both) and path != OWNERSHIP_FILE}
    (folder / "job.json").write_text(json.dumps({"seconds": seconds, "files": files}))
    return files


def _run(bench: Bench, root: Path, task_file: dict[str, object]) -> dict:
    (file := root.parent / "tasks.yaml").write_text(json.dumps(task_file, ensure_ascii=False))
    argv = ["supervise", "run", file, "--json"]
    done = subprocess.run(argv, cwd=root, env=bench.env, stdin=subprocess.DEVNULL, capture_output=True)
    require(done.returncode in (0, 1) and done.stdout, f"the run failed\n{done.stderr.decode()[-2000:]}")
    return json.loads(done.stdout)
