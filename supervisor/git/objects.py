"""Reading objects and writing trees through two long-lived git processes."""

import itertools
import os
import tempfile
from functools import lru_cache

from supervisor.git.batch import TREE as TREE
from supervisor.git.batch import BatchProcess, CatFile, format_tree, parse_tree
from supervisor.git.command import Git, GitError
from supervisor.git.entries import Blob
from supervisor.git.tracked import quoted

#: With --literally, git keeps a descriptor open for each object. macOS allows 256.
_TREES_PER_PROCESS = 100


class Objects:
    """Safe from any thread."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._reader = CatFile(git)
        # Not mktree, which opens every entry's object: a directory that gains a file per task grew slow.
        self._writer = BatchProcess(
            git.using(GIT_FLUSH="1"), "hash-object", "-w", "-t", "tree", "--literally", "--stdin-paths"
        )
        self._written = itertools.count(1)
        #: A tree's entries by name. Shared between callers, so never to be changed.
        self.listing = lru_cache(maxsize=64)(self._listing)

    def read(self, name: str) -> bytes:
        data = self._reader.read(name)
        if data is None:
            raise GitError(f"git cannot read the object {name}", "run `git fsck`")
        return data

    def message_of(self, commit: str) -> str:
        return self.read(commit).partition(b"\n\n")[2].decode(errors="replace")

    def tree_of(self, commit: str) -> str:
        return self.read(commit)[len("tree ") :][: len(commit)].decode()

    def _listing(self, tree: str) -> dict[str, Blob]:
        return parse_tree(self.read(tree), len(tree) // 2)

    def write_tree(self, listing: dict[str, Blob]) -> str:
        if next(self._written) % _TREES_PER_PROCESS == 0:
            self._writer.close()
        with tempfile.NamedTemporaryFile(prefix="supervise-tree-") as file:
            file.write(format_tree(listing))
            file.flush()
            with self._writer.ask(os.fsencode(quoted(file.name)) + b"\n") as (answer, _):
                return answer[0]

    def write_blob(self, data: bytes) -> str:
        return self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
