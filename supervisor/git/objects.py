"""Reading objects and writing trees through two long-lived git processes."""

import itertools
import os
import resource
import tempfile

from supervisor.git.batch import BatchProcess
from supervisor.git.command import Git
from supervisor.git.entries import TREE as TREE
from supervisor.git.entries import Blob
from supervisor.git.reader import ObjectReader
from supervisor.git.tracked import quoted
from supervisor.git.tree_format import format_tree

#: With --literally, git keeps a descriptor open for each object. This share of the limit may go to those.
_SHARE_OF_OPEN_FILES = 0.5
#: macOS may report no limit, and keep one all the same.
_MOST_OPEN_FILES = 10_240


class Objects(ObjectReader):
    """The real repository's objects, to read and to add to. Safe from any thread."""

    def __init__(self, git: Git) -> None:
        super().__init__(git)
        self.git = git
        # Not mktree, which opens every entry's object: a directory that gains a file per task grew slow.
        self._writer = BatchProcess(
            git.using(GIT_FLUSH="1"), "hash-object", "-w", "-t", "tree", "--literally", "--stdin-paths"
        )
        self._written = itertools.count(1)
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        limit = _MOST_OPEN_FILES if limit == resource.RLIM_INFINITY else min(limit, _MOST_OPEN_FILES)
        self._trees_per_process = int(limit * _SHARE_OF_OPEN_FILES)

    def message_of(self, commit: str) -> str:
        return self.read(commit).partition(b"\n\n")[2].decode(errors="replace")

    def tree_of(self, commit: str) -> str:
        return self.read(commit)[len("tree ") :][: len(commit)].decode()

    def listing(self, tree: str) -> dict[str, Blob]:
        """A tree's entries by name. Shared between callers, so never to be changed."""
        return self.inside(Blob(TREE, tree))

    def write_tree(self, listing: dict[str, Blob]) -> str:
        if next(self._written) % self._trees_per_process == 0:
            self._writer.close()
        with tempfile.NamedTemporaryFile(prefix="supervise-tree-") as file:
            file.write(format_tree(listing))
            file.flush()
            with self._writer.ask(os.fsencode(quoted(file.name)) + b"\n") as (answer, _):
                return answer[0]

    def write_blob(self, data: bytes) -> str:
        return self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def close(self) -> None:
        super().close()
        self._writer.close()
