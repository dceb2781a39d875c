"""`supervise plan` beside pnpm and turbo, and the verdict beside `git status`.

The workspace has 2,000 packages, 50,000 TypeScript files with imports, and 9,985 edges. Figures are medians
of 41. Each round has a new order, since turbo's time depends on what ran just before. `plan` and turbo must
give exactly the generated edges, and pnpm every package. The suite needs Node.js, and installs both peers
under `.tools/`. The lead over turbo is small, and a run on a noisy machine can miss it.

- pnpm: `pnpm -r ls --depth -1`.
- turbo: `turbo query` for packages and their direct dependencies, without the Node.js launcher.
- An untracked file: one new, empty source file. `plan` must then wait until git has walked the disk.
- Judging: indexing the owners and one call of the verdict, without start-up. Nearly every path is a
  violation. The peer runs on the unchanged workspace.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Row, Sample, require, side_by_side, within
from benchmarks.pnpm_workspace import PNPM_VERSION, dependencies, generate
from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.verdict import Change, Scope, judge
from tests.agents.install import npm_install

TURBO_VERSION = "2.11.14"
PACKAGES = 2000

_QUERY = "{ packages { items { name directDependencies { items { name } } } } }"
_OFFLINE = {
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "DO_NOT_TRACK": "1",
    "npm_config_update_notifier": "false",
    "npm_config_manage_package_manager_versions": "false",
    "npm_config_offline": "true",
}


def _edges(packages: int) -> set[tuple[str, str]]:
    return {(name, other) for name, used in dependencies(packages).items() for other in used}


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _plan(bench: Bench, root: Path, packages: int, *flags: str) -> Sample:
    sample = bench.time(["supervise", "plan", "--json", *flags], root)
    found = {(_short(edge["from"]), _short(edge["to"])) for edge in json.loads(sample.out)["edges"]}
    require(found == _edges(packages), "plan found other edges than were generated")
    return sample


def _with_untracked_file(root: Path, measure: Callable[[], Sample]) -> Sample:
    (file := root / "packages/p0/src/new.ts").touch()
    try:
        return measure()
    finally:
        file.unlink()


def _pnpm(bench: Bench, root: Path, folder: Path) -> Sample:
    sample = bench.time(["node", folder / "bin/pnpm.cjs", "-r", "ls", "--depth", "-1"], root)
    require(sample.out.count("@acme/") == PACKAGES, "pnpm did not list every package")
    return sample


def _turbo(bench: Bench, root: Path, program: Path) -> Sample:
    sample = bench.time([program, "--skip-infer", "query", _QUERY], root)
    found = {
        (_short(package["name"]), _short(used["name"]))
        for package in json.loads(sample.out)["data"]["packages"]["items"]
        for used in package["directDependencies"]["items"]
        if used["name"] != "//"  # the root, on which turbo has every package depend
    }
    require(found == _edges(PACKAGES), "turbo found other edges than were generated")
    return sample


def _judge() -> Sample:
    """Nearly every path is a violation, which is the slow case."""
    names = list(dependencies(PACKAGES))
    changes = [Change(f"packages/{name}/src/f{n}.ts", "modified") for name in names for n in range(50)]
    began, cpu = time.perf_counter(), time.process_time()
    spec = OwnershipSpec(
        owners={name: Owner(paths=(Pattern.parse(f"packages/{name}"),)) for name in names},
        reserved=tuple(map(Pattern.parse, ("package.json", "pnpm-workspace.yaml", "turbo.json"))),
        discard=(Pattern.parse("pnpm-lock.yaml"),),
    )
    verdict = judge(changes, Scope(owners=("p0",)), Ownership(spec))
    sample = Sample(time.perf_counter() - began, time.process_time() - cpu, 0, "")
    owners = [violation.owner for violation in verdict.violations]
    require(owners == [name for name in names[1:] for _ in range(50)], "the verdict is wrong")
    return sample


def _cpu(sample: Sample) -> Sample:
    return sample._replace(seconds=sample.cpu)


def measure(bench: Bench) -> Iterator[Row]:
    pnpm_folder, turbo_folder = npm_install("pnpm", PNPM_VERSION), npm_install("turbo", TURBO_VERSION)
    require(shutil.which("node"), "pnpm needs Node.js 18 or later")
    native = next(turbo_folder.parent.glob("@turbo/*/bin/turbo"))
    bench.env |= _OFFLINE
    large, small = generate(bench, PACKAGES), generate(bench, PACKAGES // 10)
    without_imports = partial(_plan, bench, large, PACKAGES, "--no-imports")
    query = partial(_turbo, bench, large, native)
    bare, turbo, untidy, untidy_turbo, full, tenth, pnpm, verdict, status = side_by_side(
        without_imports,
        query,
        partial(_with_untracked_file, large, without_imports),
        partial(_with_untracked_file, large, query),
        partial(_plan, bench, large, PACKAGES),
        partial(_plan, bench, small, PACKAGES // 10),
        partial(_pnpm, bench, large, pnpm_folder),
        _judge,
        partial(bench.time, ["git", "status", "--porcelain"], large),
        rounds=41,  # turbo's times and ours lie closer together than two runs of either
        shuffled=True,  # turbo's time depends on what ran just before
    )
    for work, ours, peer, at_most in (
        ("`plan --json --no-imports`, against pnpm", bare, pnpm, 1 / 3),
        ("`plan --json --no-imports`, against turbo", bare, turbo, 1),
        ("The same command with an untracked file, against turbo", untidy, untidy_turbo, None),
        ("`plan --json`, against pnpm", full, pnpm, 1),
    ):
        yield within(work, ours, peer, at_most)
        yield replace(within("The same, in CPU time", _cpu(ours), _cpu(peer)), costs=())
    yield within("`plan --json` on 2,000 packages, against 200", full, tenth, 12)
    judging = within("Judging 100,000 paths for 2,000 owners, against `git status`", verdict, status, 5)
    yield replace(judging, costs=())  # it runs in this process, whichever `supervise` is measured
