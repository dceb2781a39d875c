"""The names of the files in a working tree or a commit."""

import os
import re
from typing import TYPE_CHECKING

from supervisor.git.command import Git, Running

if TYPE_CHECKING:  # `plan` starts git from here before it imports anything more
    from supervisor.git.entries import Blob

_TRACKED = ("--cached", "--deduplicate")
_UNTRACKED = ("--others", "--exclude-standard")
_IGNORED = (*_UNTRACKED, "--ignored", "--directory")


class Listing:
    """The files of a working tree, while git lists them. It must be closed.

    git reads the index, walks the disk for untracked files, and with `with_ignored` walks it again for
    ignored ones. It is given one job after another, which leaves a core for the caller.
    """

    def __init__(self, git: Git, with_ignored: bool = False) -> None:
        self._git = git
        self._with_ignored = with_ignored
        self._jobs: dict[tuple[str, ...], Running] = {}
        self._job(_TRACKED)

    def _job(self, flags: tuple[str, ...]) -> Running:
        if flags not in self._jobs:
            self._jobs[flags] = self._git.begin("ls-files", "-z", *flags)
        return self._jobs[flags]

    def begin_walking(self) -> None:
        self._job(_UNTRACKED)

    def tracked(self) -> list[str]:
        """Present or not."""
        self.begin_walking()
        return self._job(_TRACKED).paths

    def untracked(self, wait: bool = True) -> list[str]:
        """Those that are not ignored. Without `wait`, there are none until git has answered."""
        if not (wait or self._job(_UNTRACKED).has_answered()):
            return []
        paths = self._job(_UNTRACKED).paths
        if self._with_ignored:
            self._job(_IGNORED)
        return paths

    def ignored_directories(self) -> list[str]:
        """The topmost ones."""
        return [path[:-1] for path in self._job(_IGNORED).paths if path.endswith("/")]

    def close(self) -> None:
        for job in self._jobs.values():
            job.close()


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
