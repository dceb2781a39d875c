"""A working tree or a commit, as a `Tree`."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator
from functools import cache

from boundary.graph import Graph, read_graph
from boundary.text import MAX_BYTES
from boundary.tree import Tree, parent, resolve
from supervisor.git.command import GitError
from supervisor.git.listing import Listing, index_links, sparse_files, tree_entries
from supervisor.git.repository import Repository

_LINK = "120000"
_MAX_LINKS = 16
_SMALL = 32 * 1024


def working_tree(repo: Repository) -> Tree:
    with contextlib.closing(Listing(repo.git)) as listing:
        return _files_on_disk(repo, listing.tracked() + listing.untracked())


class _Incomplete(Exception):
    """The tree that is being read lacks files."""


def read_working_graph(repo: Repository, listing: Listing) -> tuple[Tree, Graph]:
    """The working tree and its graph.

    git's walk for untracked files is slow and often finds none, so the tracked ones are read meanwhile.
    If it does find some, that work is dropped at once, and has taken only time that was idle.
    """

    def give_up_if_incomplete() -> None:
        if listing.untracked(wait=False):
            raise _Incomplete

    with contextlib.suppress(_Incomplete):
        give_up_if_incomplete()
        tree = _files_on_disk(repo, listing.tracked(), before_reading=give_up_if_incomplete)
        graph = read_graph(tree)
        if not listing.untracked():
            return tree, graph
    tree = _files_on_disk(repo, listing.tracked() + listing.untracked())
    return tree, read_graph(tree)


def _files_on_disk(
    repo: Repository, paths: list[str], before_reading: Callable[[], None] = lambda: None
) -> Tree:
    root = str(repo.root)
    off_disk = cache(lambda: sparse_files(repo.git))

    def read(path: str) -> bytes | None:
        before_reading()
        return read_source(path, MAX_BYTES + 1) or read_any(path)

    def read_any(path: str) -> bytes | None:
        """Slower, but it follows a link, looks beyond a sparse checkout, and says what went wrong."""
        try:
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(f"{root}/{path}", os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            real = tree.followed(path) if path in tree else path
            if real != path:  # a link, of which one end or both are not on the disk
                return read_any(real) if real else None
            blob = off_disk().get(path)
            return repo.git.run("cat-file", "blob", blob) if blob else None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "it is not a regular file")
            return os.read(descriptor, min(status.st_size, MAX_BYTES) + 1)
        finally:
            os.close(descriptor)

    def read_source(path: str, limit: int = MAX_BYTES) -> bytes | None:
        """A source file's first bytes. Most files fit one read, which saves asking for their size."""
        try:
            descriptor = os.open(f"{root}/{path}", os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                data = os.read(descriptor, _SMALL)
                return data if len(data) < _SMALL else data + os.read(descriptor, limit - _SMALL)
            finally:
                os.close(descriptor)
        except OSError:
            return None

    def links() -> dict[str, str]:
        linked, tracked = index_links(repo.git)
        found = {}
        for path in [*linked, *(path for path in paths if path not in tracked)]:
            with contextlib.suppress(OSError):
                found[path] = os.readlink(f"{root}/{path}")
        if blobs := {path: off_disk()[path] for path in linked if path not in found and path in off_disk()}:
            found |= _stored_links(repo, blobs)
        return found

    tree = Tree(paths, read, links, read_source)
    return tree


def _stored_links(repo: Repository, blobs: dict[str, str]) -> dict[str, str]:
    """The text of links that are not on the disk, as far as a partial clone has them. Nothing is fetched."""
    from supervisor.git.reader import ObjectReader

    found = {}
    with contextlib.closing(ObjectReader(repo.git.offline())) as reader:
        for path, blob in blobs.items():
            with contextlib.suppress(GitError):  # an older git ends at a blob that it may not fetch
                if link := reader.find(blob):
                    found[path] = os.fsdecode(link.content)
    return found


@contextlib.contextmanager
def commit_tree(repo: Repository, commit: str) -> Iterator[Tree]:
    from supervisor.git.entries import GITLINK
    from supervisor.git.reader import ObjectReader

    files = {path: blob for path, blob in tree_entries(repo.git, commit).items() if blob.mode != GITLINK}
    with contextlib.closing(ObjectReader(repo.git)) as reader:

        def read(path: str) -> bytes | None:
            for _ in range(_MAX_LINKS):
                if path not in files:
                    break
                content = reader.read(files[path].id)
                if files[path].mode != _LINK:
                    return content
                path = resolve(parent(path), os.fsdecode(content)) or ""
            return None

        def links() -> dict[str, str]:
            return {p: os.fsdecode(reader.read(blob.id)) for p, blob in files.items() if blob.mode == _LINK}

        yield Tree(files, read, links)
