"""Reads the changed lines that a backtest needs beside the rest of the plan, and holds it up but little."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor, Future

from boundary.backtest import BATCH, FEWEST_CHANGES, batches, shared_files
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
    ) -> tuple[Sequence[PastChange], ChangedLines]:
        lines: dict[Versions, list[Hunk]] = {}
        for number, batch in enumerate(batches(changes)):
            seconds = min(self._deadline - time.monotonic(), _PATIENCE)
            try:
                lines |= changed_lines(git, batch, shared_files(batch, discard), seconds)
            except TimeoutError:  # with time left, the backtest goes on without this batch's lines
                if seconds < _PATIENCE:
                    return changes[: max(number * BATCH, FEWEST_CHANGES)], lines
        return changes, lines

    def stop(self) -> None:
        self._deadline = 0

    def result(self) -> tuple[Sequence[PastChange], ChangedLines]:
        """The changes that were read in time, and their lines."""
        self._deadline = time.monotonic() + _PATIENCE
        return self._reading.result()
