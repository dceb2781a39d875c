"""Long-lived git processes that answer request after request, and the trees that they return."""

import contextlib
import functools
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from typing import IO

from supervisor.git.command import Git, GitError
from supervisor.git.entries import Blob

TREE = "40000"


class BatchProcess:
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
                raise GitError(f"git {self._args[0]} failed: {self._end()}") from None

    def close(self) -> None:
        with self._lock:
            self._end()

    def _end(self) -> str:
        process, self._process = self._process, None
        return process.communicate()[1].decode(errors="replace").strip() if process else ""


class CatFile(BatchProcess):
    def __init__(self, git: Git) -> None:
        super().__init__(git, "cat-file", "--batch")

    def read(self, name: str) -> bytes | None:
        """None if there is no such object."""
        with self.ask(name.encode() + b"\n") as (header, stream):
            if len(header) != 3:
                return None
            data = stream.read(int(header[2]) + 1)
            if len(data) <= int(header[2]):
                raise EOFError
        return data[:-1]


def parse_tree(body: bytes, id_bytes: int) -> dict[str, Blob]:
    rows = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % id_bytes, body, re.DOTALL)
    return dict(map(_entry, rows))


def format_tree(listing: dict[str, Blob]) -> bytes:
    return b"".join(row for _, row in sorted(map(_row, listing.items())))


@functools.lru_cache(maxsize=8192)
def _row(entry: tuple[str, Blob]) -> tuple[bytes, bytes]:
    """With its key in git's order, where a directory's name ends in a slash."""
    name, (mode, digest) = os.fsencode(entry[0]), entry[1]
    return name + b"/" * (mode == TREE), b"%s %s\0%s" % (mode.encode(), name, bytes.fromhex(digest))


@functools.lru_cache(maxsize=8192)  # the trees of successive commits differ in few entries
def _entry(row: tuple[bytes, bytes, bytes]) -> tuple[str, Blob]:
    mode, name, digest = row
    return os.fsdecode(name), Blob(_mode(mode), digest.hex())


@functools.cache
def _mode(written: bytes) -> str:
    """Old trees hold modes such as 100664 and 040000."""
    mode = int(written, 8)
    if mode >> 12 == 0o10:
        return "100755" if mode & 0o100 else "100644"
    return f"{mode:o}"
