"""Changed paths with their old and new content, as git's raw diffs give them."""

import codecs
import contextlib
import hashlib
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from boundary.verdict import Change
from supervisor.git.command import Git, split_z

TREE, GITLINK = "40000", "160000"
#: The flags without which a diff hides one side of a rename, or a submodule's change.
RAW_DIFF = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_PATCH = (
    "--patch",
    "--stat=100",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
)


class Blob(NamedTuple):
    """What a tree holds at a path: a file, a link or a submodule's commit."""

    mode: str
    id: str


class Entry(NamedTuple):
    """One changed path, with what it held before and after."""

    path: str
    old: Blob | None
    new: Blob | None

    @property
    def change(self) -> Change:
        return Change(self.path, "added" if not self.old else "modified" if self.new else "deleted")


def parse_entry(header: str, path: str) -> Entry:
    old_mode, new_mode, old_id, new_id, _ = header.removeprefix(":").split(" ")
    return Entry(
        path,
        Blob(old_mode, old_id) if int(old_mode) else None,
        Blob(new_mode, new_id) if int(new_mode) else None,
    )


def parse_raw(output: bytes) -> list[Entry]:
    fields = split_z(output)
    return [parse_entry(header, path) for header, path in zip(fields[::2], fields[1::2], strict=True)]


def diff_trees(git: Git, old: str, new: str) -> list[Entry]:
    """The paths that differ between two trees or commits, given by their ids."""
    return [] if old == new else parse_raw(git.run("diff-tree", "-r", *RAW_DIFF, old, new, "--"))


def patch(git: Git, old: str, new: str, most: int | None = None) -> Generator[str, None, None]:
    """A diff for people to read, in pieces that may end anywhere in a line, up to `most` characters in all.

    No diff program of the repository's is run. Closing the generator ends git.
    """
    chunks = git.using("core.quotePath=false").stream("diff-tree", "-r", *_PATCH, old, new, "--")
    with contextlib.closing(chunks):
        for piece in codecs.iterdecode(chunks, sys.getfilesystemencoding(), "surrogateescape"):
            yield piece[:most]
            if most is not None and (most := most - len(piece)) <= 0:
                return


def patch_head(git: Git, old: str, new: str, most: int) -> str:
    """The diff's first `most` characters, and one more if it goes on, without a last line break."""
    return "".join(patch(git, old, new, most + 2)).removesuffix("\n")[: most + 1]


def raw_blob_id(algorithm: str, file: Path) -> str:
    """The id that the file's bytes would have, with no filter or conversion."""
    with file.open("rb") as content:
        header = b"blob %d\0" % os.fstat(content.fileno()).st_size
        return hashlib.file_digest(content, lambda: hashlib.new(algorithm, header)).hexdigest()
