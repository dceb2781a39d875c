"""`supervise audit` over 1,000 commits, beside `git log --raw` over the same range.

The history is generated and packed: 20,000 files for 100 owners, and 2,000 commits before the range. A commit
edits one to five files of one owner, and no merge has a conflict. The audit must count every commit and find
exactly the one planted violation, which in the second row is inside a merge. The peer does not look into
merges. Figures are medians of 7, with the sides taking turns.

Start-up is included, so the ratio is higher in a smaller repository. With git 2.38, which cannot merge in
batches, each merge costs a process.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, require, side_by_side, within

PACKAGES, FOLDERS, FILES = 100, 10, 20
EARLIER, COMMITS = 2000, 1000
STRAY = "packages/p99/src/d0/f0.py"


class History:
    """A stream for `git fast-import`. Marks count the commits."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.count = 0
        self._random = random.Random(1)

    def commit(self, branch: str, files: dict[str, str], *parents: int) -> int:
        self.count += 1
        self.parts.append(
            f"commit refs/heads/{branch}\nmark :{self.count}\n"
            f"committer Test <test@example.invalid> {1_700_000_000 + self.count} +0000\n"
            f"data <<END\nChange {self.count}\nEND\n"
        )
        self.parts += [f"{word} :{mark}\n" for word, mark in zip(("from", "merge"), parents, strict=False)]
        self.parts += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
        return self.count

    def edits(self, packages: range) -> dict[str, str]:
        """One to five files of one package."""
        pick = self._random.randrange
        package = self._random.choice(packages)
        paths = [_path(package, pick(FOLDERS), pick(FILES)) for _ in range(pick(1, 6))]
        return {path: f"# {path}, edit {self.count}\n" for path in paths}


def _path(package: int, folder: int, file: int) -> str:
    return f"packages/p{package}/src/d{folder}/f{file}.py"


def _generate(bench: Bench) -> Path:
    history = History()
    paths = (_path(p, d, f) for p in range(PACKAGES) for d in range(FOLDERS) for f in range(FILES))
    files = {path: f"# {path}\n" for path in paths}
    owners = "".join(f"  p{p}: {{paths: [packages/p{p}]}}\n" for p in range(PACKAGES))
    base = history.commit("main", files | {"ownership.yaml": f"owners:\n{owners}"})
    for _ in range(EARLIER):
        base = history.commit("main", history.edits(range(PACKAGES)), base)
    tip = base
    for _ in range(COMMITS - 1):
        tip = history.commit("linear", history.edits(range(10)), tip)
    history.commit("linear", {STRAY: "stray\n"}, tip)
    # Two lines of work, one of which is merged into the other after most of its commits.
    tip = side = base
    for number in range(450):
        if number < 100:
            tip = history.commit("merges", history.edits(range(5)), tip)
        edits = history.edits(range(5, 10))
        side = history.commit("side", edits, side)
        tip = history.commit("merges", edits | ({STRAY: "stray\n"} if number == 449 else {}), tip, side)
    root = bench.folder / "repo"
    bench.git(bench.folder, "init", "-q", root)
    bench.git(root, "fast-import", "--quiet", stdin="".join(history.parts).encode())
    bench.git(root, "repack", "-adfq")  # packed as a clone is; fast-import's deltas would slow the peer
    return root


def _compare(bench: Bench, root: Path, work: str, head: str, at_most: float | None) -> Row:
    owners = [f"--owner=p{number}" for number in range(10)]
    audit = ["supervise", "audit", "--base", "main", "--head", head, "--json", *owners]
    ours, peer = side_by_side(
        lambda: bench.time(audit, root, expect=1),
        lambda: bench.time(["git", "log", "--raw", f"main..{head}"], root),
        rounds=7,
    )
    report = json.loads(ours.out)
    require(report["commits"] == COMMITS, f"{report['commits']} commits were judged")
    require([found["path"] for found in report["violations"]] == [STRAY], "the violations are wrong")
    return within(work, ours, peer, at_most)


def measure(bench: Bench) -> Iterator[Row]:
    root = _generate(bench)
    yield _compare(bench, root, "1,000 commits", "linear", 10)
    yield _compare(bench, root, "1,000 commits, 450 of them merges", "merges", None)
