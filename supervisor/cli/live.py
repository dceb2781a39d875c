"""The live table under a run's lines on a terminal."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from supervisor.cli import outcomes
from supervisor.cli.outcomes import Line
from supervisor.cli.output import printable
from supervisor.cli.progress import Progress
from supervisor.journal.records import CheckRecord, RunRecord, TaskRecord

_ORDER = ("running", "checking", "pending")


class LiveProgress(Progress):
    narrates = False

    def __init__(self, stream: TextIO, folder: Path) -> None:
        super().__init__(stream, folder)
        self._tasks: list[TaskRecord] = []
        self._check: str | None = None
        self._console = Console(file=stream, highlight=False)
        self._live = Live(
            console=self._console, get_renderable=self._render, transient=True, refresh_per_second=5
        )

    def write(self, lines: Iterable[Line]) -> None:
        with contextlib.suppress(OSError):
            self._console.print(Text("\n").join(map(_text, lines)), soft_wrap=True)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._live.stop()

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        super().began(run, tasks)
        self._tasks = tasks
        self._live.start()

    def checking(self, what: str) -> None:
        self._check = what

    def checked(self, what: str, check: CheckRecord) -> None:
        self._check = None

    def _render(self) -> Group:
        open_tasks = [task for state in _ORDER for task in self._tasks if task.state == state]
        room = max(1, min(20, self._console.height - 4))
        footer = outcomes.tally(self._tasks) + (f"; checking {self._check}" if self._check else "")
        lines: list[Line] = [[], *outcomes.table(open_tasks[:room], self._console.width), [(footer, "dim")]]
        return Group(*(_text(line, no_wrap=True) for line in lines))


def _text(line: Line, no_wrap: bool = False) -> Text:
    spans = ((span, "") if isinstance(span, str) else span for span in line)
    pieces = ((printable(text), style) for text, style in spans)
    return Text.assemble(*pieces, no_wrap=no_wrap, overflow="ellipsis" if no_wrap else None)
