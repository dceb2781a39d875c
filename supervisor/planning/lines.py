"""Reads the changed lines that a backtest needs beside the rest of the plan, and holds it up but little."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress

from boundary.backtest import Batch, batches, shared_files
from boundary.history import ChangedLines, PastChange, Versions
from boundary.hunks import Hunk
from boundary.patterns import PatternSet
from supervisor.git.command import Git
from supervisor.git.recent import changed_lines

#: Seconds that a finished plan waits for more batches, and that one batch may take.
_PATIENCE = 0.7


class LineReader:
    """Reads one batch of changes after another, newest first, until soon after they are asked for."""

    def __init__(
        self, git: Git, changes: Future[list[PastChange]], discard: PatternSet, pool: Executor
    ) -> None:
        self._deadline = math.inf
        self._reading = pool.submit(lambda: self._read(git, changes.result(), discard))

    def _read(
        self, git: Git, changes: Sequence[PastChange], discard: PatternSet
    ) -> tuple[list[Batch], ChangedLines]:
        read, lines = [], dict[Versions, list[Hunk]]()
        for batch in batches(changes):
            if (seconds := min(self._deadline - time.monotonic(), _PATIENCE)) <= 0:
                break
            with suppress(TimeoutError):
                lines |= changed_lines(git, batch, shared_files(batch, discard), seconds)
                read.append(batch)
        return read, lines

    def stop(self) -> None:
        self._deadline = 0

    def result(self) -> tuple[list[Batch], ChangedLines]:
        """The batches that were read in time, and their lines."""
        self._deadline = time.monotonic() + _PATIENCE
        return self._reading.result()
