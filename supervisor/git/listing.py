"""The names of the files in a working tree or a commit."""

import os
import re
from typing import TYPE_CHECKING

from supervisor.git.command import Git

if TYPE_CHECKING:  # `plan` starts git from here before it imports anything more
    from supervisor.git.entries import Blob

#: The topmost ignored paths. A directory's ends with a slash.
IGNORED_PATHS = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


class Listing:
    """The files of a working tree, while git lists them. It must be closed."""

    def __init__(self, git: Git) -> None:
        #: Those that are not ignored. git walks the disk for them, which takes far longer.
        self.untracked = git.begin("ls-files", "-z", "--others", "--exclude-standard")
        #: Present or not.
        self.tracked = git.begin("ls-files", "-z", "--cached", "--deduplicate")

    def close(self) -> None:
        self.untracked.close()
        self.tracked.close()


def sparse_files(git: Git) -> dict[str, str]:
    """The blob ids of the files that a sparse checkout leaves off the disk."""
    rows = (row.partition("\t") for row in git.paths("ls-files", "-z", "-t", "--stage") if row[0] == "S")
    return {path: header.split(" ")[2] for header, _, path in rows}


def index_links(git: Git) -> tuple[list[str], set[str]]:
    """The symbolic links in the index, and all its files."""
    rows = "\0" + os.fsdecode(git.run("ls-files", "-z", "--stage"))
    return re.findall("\x00120000 [^\t]*\t([^\0]*)", rows), set(re.findall("\t([^\0]*)", rows))


def tree_entries(git: Git, tree: str) -> dict[str, "Blob"]:
    """Every file, link and submodule of a tree or commit, by path. For single paths, see `ObjectReader`."""
    from supervisor.git.entries import Blob

    rows = (row.partition("\t") for row in git.paths("ls-tree", "-r", "-z", "--full-tree", tree))
    return {path: Blob(*header.split(" ")[::2]) for header, _, path in rows}
