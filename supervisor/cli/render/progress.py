"""A run as it happens: a line per event, and on a terminal a live table below them."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from boundary.words import abridged
from supervisor.cli.render import closing, outcomes, traffic_text
from supervisor.cli.render.map_progress import MapProgress
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import say
from supervisor.config.units import format_duration
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.records import REGENERATE, WHOLE_CHECK, CheckRecord, RunRecord, TaskRecord
from supervisor.reports.maps import Map, folded
from supervisor.reports.snapshot import Snapshot
from supervisor.run.observer import Observer


class Progress(Observer):
    """Plain lines, for a pipe or a log."""

    #: Whether to say that a child or a check has started.
    narrates = True
    stopping = "Stopping the agents and saving their work."

    def __init__(self, stream: TextIO, folder: Path, run: str | None = None) -> None:
        """`run` is `Snapshot.name_in_commands`."""
        self._stream = stream
        self._run = run
        self._folder = folder
        self._notes: set[str] = set()
        self._seen: dict[str, tuple[object, ...]] = {}
        self._maps: dict[str | None, MapProgress] = {}

    def write(self, lines: Iterable[Line]) -> None:
        with contextlib.suppress(OSError):  # a full disk under the log is no reason to stop the children
            for line in lines:
                say(*line, stream=self._stream)

    def close(self) -> None:
        pass

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        self._seen = {task.id: _phase(task) for task in tasks if task.state in SUCCEEDED}
        maps = [entry for entry in folded(tasks) if isinstance(entry, Map)]
        self._maps = {found.id: MapProgress(found, self._folder, self.narrates) for found in maps}
        self.write(outcomes.opening(run, tasks))
        for found in maps:
            if not found.is_open:
                self.write(self._maps[found.id].summary())

    def added(self, tasks: list[TaskRecord]) -> None:
        maps = [entry for entry in folded(tasks) if isinstance(entry, Map)]
        self._maps |= {found.id: MapProgress(found, self._folder, self.narrates) for found in maps}
        self.write(
            [["Added ", (abridged(dict.fromkeys(task.map or task.id for task in tasks)), "bold"), "."]]
        )

    def ended(self, outcome: Snapshot) -> None:
        for found in self._maps.values():
            self.write(found.summary())
        self.write([[], *traffic_text.summary(outcome), *closing.lines(outcome)])

    def changed(self, task: TaskRecord) -> None:
        before, self._seen[task.id] = self._seen.get(task.id), _phase(task)
        if before == _phase(task):
            return
        if task.map in self._maps:
            self.write(self._maps[task.map].changed(task))
        elif task.state == "pending":
            if task.last and task.last.state:
                self.write([outcomes.retrying(task), *outcomes.evidence(task.last, self._folder)])
        elif task.state not in ("running", "checking"):
            self.write(outcomes.account(task, self._folder, self._run))
        elif self.narrates and (task.state == "running" or task.reason):
            self.write([outcomes.headline(task)])

    def checked(self, what: str, check: CheckRecord) -> None:
        if self.narrates and check.has_verdict and (check.failure or not self._maps):  # a map has hundreds
            verdict, took = (
                "failed" if check.failure else "passed",
                format_duration(check.ended - check.started),
            )
            name = {WHOLE_CHECK: "check", REGENERATE: "`regenerate`"}.get(check.name, f"check '{check.name}'")
            self.write([[(f"  {name} of {what}: {verdict} in {took}", "dim")]])

    def noted(self, note: str) -> None:
        if note not in self._notes:
            self._notes.add(note)
            self.write([[("note: ", "yellow"), note]])


class LandingProgress(Progress):
    """For a command that lands saved work, where all that there is to wait for is the check."""

    stopping = "Stopping."

    _last = ""

    def checking(self, what: str, log: str) -> None:
        if what != self._last:
            self._last = what
            self.write([[f"Checking {what}…"]])


def _phase(task: TaskRecord) -> tuple[object, ...]:
    return task.state, task.reason, len(task.attempts), task.last and task.last.silent_since
