"""The names of the files in a working tree or a commit, and a commit's files one by one."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator

from supervisor.git.command import Git, GitError
from supervisor.git.entries import GITLINK, Blob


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


def commit_files(git: Git, commit: str) -> dict[str, Blob]:
    files = {}
    for row in git.paths("ls-tree", "-r", "-z", "--full-tree", commit):
        header, _, path = row.partition("\t")
        mode, _, blob = header.split(" ")
        if mode != GITLINK:
            files[path] = Blob(mode, blob)
    return files


@contextlib.contextmanager
def blob_reader(git: Git) -> Iterator[Callable[[str], bytes]]:
    """Reads any number of blobs, by id, through one process."""
    with git.serve("cat-file", "--batch") as process:

        def read(blob: str) -> bytes:
            assert process.stdin and process.stdout
            process.stdin.write(f"{blob}\n".encode())
            process.stdin.flush()
            header = process.stdout.readline().split()
            if len(header) == 3 and len(data := process.stdout.read(int(header[2]) + 1)) > int(header[2]):
                return data[:-1]
            raise GitError(f"git cannot read the object {blob}", "run `git fsck`")

        yield read
