"""Reads what a backtest needs beside the rest of the plan, so that it holds the plan up but little."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import Executor, Future

from boundary.backtest import BATCH, batches, shared_files
from boundary.history import ChangedLines, PastChange, Replacement, Versions
from supervisor.git.command import Git
from supervisor.git.history import changed_lines

#: Seconds that a finished plan waits for more batches.
_PATIENCE = 0.7


class LineReader:
    """Reads the changed lines of one batch after another, newest first, until they are asked for."""

    def __init__(self, git: Git, changes: Future[list[PastChange]], pool: Executor) -> None:
        self._changes = changes
        self._lines: dict[Versions, list[Replacement]] = {}
        self._batches_read = 0
        self._stopped = threading.Event()
        self._reading = pool.submit(self._read, git)

    def _read(self, git: Git) -> None:
        for batch in batches(self._changes.result()):
            if self._stopped.is_set():
                return
            self._lines |= changed_lines(git, batch, shared_files(batch))
            self._batches_read += 1

    def stop(self) -> None:
        self._stopped.set()

    def result(self) -> tuple[Sequence[PastChange], ChangedLines]:
        """The changes that were read in time, and their lines."""
        with contextlib.suppress(TimeoutError):
            self._reading.result(_PATIENCE)
        self.stop()
        self._reading.result()
        changes = self._changes.result()
        is_whole = self._batches_read == len(changes) // BATCH
        return changes if is_whole else changes[: self._batches_read * BATCH], self._lines
