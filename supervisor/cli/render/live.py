"""The live table under a run's lines on a terminal."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from supervisor.cli.render import map_text, outcomes
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import printable, uses_colour
from supervisor.cli.render.progress import Progress
from supervisor.journal.records import CheckRecord, RunRecord, TaskRecord
from supervisor.reports.maps import Map, folded

_ORDER = ("held", "running", "checking", "pending")


class LiveProgress(Progress):
    narrates = False

    def __init__(self, stream: TextIO, folder: Path) -> None:
        super().__init__(stream, folder)
        self._tasks: list[TaskRecord] = []
        self._entries: list[TaskRecord | Map] = []
        #: What each check that runs now is of, by its log.
        self._checks: dict[str, str] = {}
        self._console = _console(stream)
        self._live = Live(
            console=self._console, get_renderable=self._render, transient=True, refresh_per_second=5
        )

    def write(self, lines: Iterable[Line]) -> None:
        if texts := list(map(_text, lines)):  # each print draws the table anew
            with contextlib.suppress(OSError):
                self._console.print(Text("\n").join(texts), soft_wrap=True)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._live.stop()

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        super().began(run, tasks)
        self._tasks, self._entries = tasks, folded(tasks)
        self._live.start()

    def added(self, tasks: list[TaskRecord]) -> None:
        super().added(tasks)
        self._tasks, self._entries = [*self._tasks, *tasks], [*self._entries, *folded(tasks)]

    def checking(self, what: str, log: str) -> None:
        self._checks = self._checks | {log: what}

    def checked(self, what: str, check: CheckRecord) -> None:
        self._checks = {log: what for log, what in self._checks.items() if log != check.log}

    def _render(self) -> Group:
        width, room = self._console.width, max(1, min(20, self._console.height - 4))
        maps = [entry for entry in self._entries if isinstance(entry, Map) and entry.is_open]
        tasks = [entry for entry in self._entries if isinstance(entry, TaskRecord)]
        tasks += (item for found in maps for item in map_text.running(found))
        open_tasks = [task for state in _ORDER for task in tasks if task.state == state]
        bars = [map_text.bar(found, width) for found in maps[:room]]
        footer = outcomes.tally(self._tasks)
        if checks := list(self._checks.values()):
            footer += f"; checking {checks[0]}" + (f" ({len(checks)} checks at once)" if checks[1:] else "")
        lines: list[Line] = [
            [],
            *bars,
            *outcomes.table(open_tasks[: room - len(bars)], width),
            [(footer, "dim")],
        ]
        return Group(*(_text(line, no_wrap=True) for line in lines))


class LiveTable:
    """Lines that are drawn anew in the same place, and leave no trace."""

    def __init__(self, stream: TextIO) -> None:
        self._live = Live(console=_console(stream), transient=True, auto_refresh=False)
        self._live.start()

    def show(self, lines: Iterable[Line]) -> None:
        self._live.update(Group(*(_text(line, no_wrap=True) for line in lines)), refresh=True)

    def close(self) -> None:
        self._live.stop()


def _console(stream: TextIO) -> Console:
    return Console(file=stream, highlight=False, color_system="auto" if uses_colour(stream) else None)


def _text(line: Line, no_wrap: bool = False) -> Text:
    spans = ((span, "") if isinstance(span, str) else span for span in line)
    pieces = ((printable(text), style) for text, style in spans)
    return Text.assemble(*pieces, no_wrap=no_wrap, overflow="ellipsis" if no_wrap else None)
