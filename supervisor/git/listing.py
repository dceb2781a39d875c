"""The names of the files in a working tree or a commit."""

import os
import re

from supervisor.git.command import Git
from supervisor.git.entries import Blob


def working_files(git: Git) -> list[str]:
    """Tracked files, present or not, and untracked ones that are not ignored."""
    return git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")


def ignored_directories(git: Git) -> list[str]:
    paths = git.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [path[:-1] for path in paths if path.endswith("/")]


def sparse_files(git: Git) -> dict[str, str]:
    """The blob ids of the files that a sparse checkout leaves off the disk."""
    rows = (row.partition("\t") for row in git.paths("ls-files", "-z", "-t", "--stage") if row[0] == "S")
    return {path: header.split(" ")[2] for header, _, path in rows}


def index_links(git: Git) -> tuple[list[str], set[str]]:
    """The symbolic links in the index, and all its files."""
    rows = "\0" + os.fsdecode(git.run("ls-files", "-z", "--stage"))
    return re.findall("\x00120000 [^\t]*\t([^\0]*)", rows), set(re.findall("\t([^\0]*)", rows))


def tree_entries(git: Git, tree: str) -> dict[str, Blob]:
    """Every file, link and submodule of a tree or commit, by path. For single paths, see `ObjectReader`."""
    rows = (row.partition("\t") for row in git.paths("ls-tree", "-r", "-z", "--full-tree", tree))
    return {path: Blob(*header.split(" ")[::2]) for header, _, path in rows}
