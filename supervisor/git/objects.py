"""Reading objects and writing trees through two long-lived git processes."""

import contextlib
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import IO

from supervisor.git.command import Git, GitError
from supervisor.git.entries import GITLINK, Blob

TREE = "40000"
_KINDS = {TREE: "tree", GITLINK: "commit"}


class _Server:
    """Started on first use, and again after a failure."""

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args = git, args
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def ask(self, request: bytes) -> Iterator[tuple[list[str], IO[bytes]]]:
        """The words of the answer's first line, and the stream that holds the rest."""
        with self._lock:
            process = self._process = self._process or self._git.serve(*self._args)
            assert process.stdin and process.stdout
            try:
                process.stdin.write(request)
                process.stdin.flush()
                line = process.stdout.readline()
                if not line:
                    raise EOFError
                yield line.decode().split(), process.stdout
            except (BrokenPipeError, EOFError):
                raise GitError(f"git {self._args[0]} failed: {self.close()}") from None

    def close(self) -> str:
        process, self._process = self._process, None
        return process.communicate()[1].decode(errors="replace").strip() if process else ""


class Objects:
    """Safe from any thread."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._reader = _Server(git, "cat-file", "--batch")
        self._writer = _Server(git, "mktree", "-z", "--batch", "--missing")
        #: A tree's entries by name. Shared between callers, so never to be changed.
        self.listing = lru_cache(maxsize=64)(self._listing)

    def read(self, name: str) -> bytes:
        with self._reader.ask(name.encode() + b"\n") as (header, stream):
            if len(header) != 3:
                raise GitError(f"git cannot read the object {name}", "run `git fsck`")
            data = stream.read(int(header[2]) + 1)
            if len(data) <= int(header[2]):
                raise EOFError
        return data[:-1]

    def tree_of(self, commit: str) -> str:
        return self.read(commit)[len("tree ") :][: len(commit)].decode()

    def _listing(self, tree: str) -> dict[str, Blob]:
        rows = re.findall(rb"0*(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self.read(tree), re.DOTALL)
        return {os.fsdecode(name): Blob(_usual(mode.decode()), digest.hex()) for mode, name, digest in rows}

    def write_tree(self, listing: dict[str, Blob]) -> str:
        rows = (f"{mode} {_KINDS.get(mode, 'blob')} {id}\t{name}\0" for name, (mode, id) in listing.items())
        with self._writer.ask(os.fsencode("".join(rows)) + b"\0") as (answer, _):
            return answer[0]

    def write_blob(self, data: bytes) -> str:
        return self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()


def _usual(mode: str) -> str:
    """Old histories hold a mode that git's diffs report as 100644."""
    return "100644" if mode == "100664" else mode
