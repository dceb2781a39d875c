"""Somebody's clone, which is only read, and checkouts that borrow its objects."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Bench, WrongResult, require
from boundary.backtest import BATCH
from boundary.history import PastChange
from supervisor.git.command import Git, GitError
from supervisor.git.recent import recent_changes


class Clone:
    def __init__(self, bench: Bench, path: Path) -> None:
        self._bench, self.path = bench, path
        require(path.is_dir(), f"{path} is no folder; give CLONES the paths of clones")
        self._git = Git(path)
        try:
            self._folder = Path(self._git.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
        except GitError:
            raise WrongResult(f"{path} is no git repository; give CLONES the paths of clones") from None
        is_partial = self._git.text("config", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
        require(not is_partial, f"{path} is a partial clone, and lacks past files; clone it without --filter")

    def changes(self, batches: int) -> list[PastChange]:
        """As many whole batches as there are, up to this number, of the changes that `plan` reads."""
        found = recent_changes(self._git)
        require(len(found) >= 2 * BATCH, f"{self.path} has {len(found)} changes, and {2 * BATCH} are needed")
        return found[: min(batches, len(found) // BATCH) * BATCH]

    @contextmanager
    def checkout(self, commit: str) -> Iterator[Path]:
        """A repository without remotes, on a branch at `commit`. Files whose content is lost are deleted."""
        bench = self._bench
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            root = Path(folder, "repo")
            kind = self._git.text("rev-parse", "--show-object-format")
            bench.git(bench.folder, "init", "--quiet", f"--object-format={kind}", root)
            (root / ".git/objects/info/alternates").write_bytes(bytes(self._folder / "objects"))
            if (self._folder / "shallow").exists():
                shutil.copyfile(self._folder / "shallow", root / ".git/shallow")
            bench.git(root, "update-ref", "HEAD", commit)
            bench.git(root, "read-tree", commit)
            subprocess.run(["git", "checkout-index", "-au"], cwd=root, env=bench.env, capture_output=True)
            try:
                yield root
            finally:
                shutil.rmtree(bench.home / ".cache/supervise", ignore_errors=True)  # its workspaces

    def estimate(self, changes: Sequence[PastChange]) -> dict:
        """What `plan` says when these changes are all the history that there is."""
        with self.checkout(changes[0].commit) as root:
            (root / ".git/shallow").write_text(f"{changes[-1].parent}\n")
            history = json.loads(self._bench.time(["supervise", "plan", "--json"], root).out)["history"]
        require(history, f"plan has no estimate for {self.path}")
        return history
