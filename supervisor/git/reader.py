"""Reading objects, and looking up paths in trees, through one long-lived `git cat-file`."""

import functools
import os
from typing import NamedTuple

from supervisor.git.batch import BatchProcess
from supervisor.git.command import Git, GitError
from supervisor.git.entries import TREE, Blob
from supervisor.git.tree_format import parse_tree

#: Each commit of a map has its own version of one large directory, so a count of trees is no bound.
_MOST_CACHED_ENTRIES = 200_000


class GitObject(NamedTuple):
    id: str
    kind: str
    content: bytes


class ObjectReader:
    """A reader of one repository's objects that remembers recent trees. Safe from any thread."""

    #: The modes of the entries that a path may lead through.
    folder_modes: tuple[str, ...] = (TREE,)

    def __init__(self, git: Git, *, cached_trees: int = 64, follow_links: bool = False) -> None:
        """With `follow_links`, a name of the form COMMIT:PATH is followed through links in that commit."""
        self._process = BatchProcess(git, "cat-file", "--batch", *["--follow-symlinks"] * follow_links)
        #: A folder's entries by name, and none for anything else. Shared, so never to be changed.
        self.inside = functools.lru_cache(maxsize=cached_trees)(self._inside)
        self._cached_entries = 0

    def find(self, name: str) -> GitObject | None:
        """The object that `name` stands for, or None if there is none."""
        with self._process.ask(os.fsencode(name) + b"\n") as (header, stream):
            if not header[-1].isdigit():  # "missing" or "ambiguous"
                return None
            size = int(header[-1])
            content = stream.read(size)
            if len(content) < size or not stream.read(1):
                raise EOFError
        # A link that leads nowhere is answered with two words, and its target.
        return GitObject(header[0], header[1], content) if len(header) == 3 else None

    def read(self, name: str) -> bytes:
        """The content of an object that must exist."""
        if found := self.find(name):
            return found.content
        raise _unreadable(name)

    def get(self, root: str, path: str) -> Blob | None:
        """What the tree or commit `root` holds at `path`. A directory counts too."""
        found: Blob | None = Blob(TREE, root)
        for name in path.split("/") if path else ():
            found = self.inside(found).get(name)
        return found

    def close(self) -> None:
        self._process.close()

    def _inside(self, folder: Blob | None) -> dict[str, Blob]:
        if folder is None or folder.mode not in self.folder_modes:
            return {}
        tree = self.find(f"{folder.id}^{{tree}}")
        if tree is None:
            if folder.mode == TREE:
                raise _unreadable(folder.id)
            return {}  # a submodule whose commit is not on this machine
        items = parse_tree(tree.content, len(tree.id) // 2)
        if not items.keys().isdisjoint((".", "..", ".git")) or "/" in "".join(items):
            raise GitError(f"the tree {folder.id} holds a name that git forbids", "see `git fsck`")
        self._cached_entries += len(items)
        if self._cached_entries > _MOST_CACHED_ENTRIES:
            self.inside.cache_clear()
            self._cached_entries = len(items)
        return items


def _unreadable(name: str) -> GitError:
    return GitError(f"git cannot read the object {name}", "run `git fsck`")
