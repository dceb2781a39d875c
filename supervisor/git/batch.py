"""A long-lived git process that answers request after request."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator
from typing import IO

from supervisor.git.command import Git, GitError


class BatchProcess:
    """One git command in batch mode. It is started on first use, and again after a failure."""

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args = git, args
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def ask(self, request: bytes) -> Iterator[tuple[list[str], IO[bytes]]]:
        """Sends a request. Gives the words of the answer's first line, and the stream that holds the rest."""
        with self._lock:
            process = self._process = self._process or self._git.serve(*self._args)
            assert process.stdin and process.stdout
            try:
                process.stdin.write(request)
                process.stdin.flush()
                line = process.stdout.readline()
                if not line:
                    raise EOFError
                yield os.fsdecode(line).split(), process.stdout
            except (BrokenPipeError, EOFError):
                raise GitError(f"git {self._args[0]} failed: {self._end()}") from None

    def close(self) -> None:
        with self._lock:
            self._end()

    def _end(self) -> str:
        process, self._process = self._process, None
        return process.communicate()[1].decode(errors="replace").strip() if process else ""
