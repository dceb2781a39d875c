"""A run as it happens: a line per event, and on a terminal a live table below them."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import TextIO

import typer

from supervisor.cli.render import outcomes, traffic_text
from supervisor.cli.render.map_progress import MapProgress
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import is_terminal, print_json, say
from supervisor.config.units import format_duration
from supervisor.journal.records import CheckRecord, RunRecord, TaskRecord
from supervisor.reports.maps import Map, folded
from supervisor.reports.snapshot import Snapshot
from supervisor.run.ledger import Observer
from supervisor.run.stopper import Stopper


class Progress:
    """Plain lines, for a pipe or a log."""

    #: Whether to say that a child or a check has started.
    narrates = True

    def __init__(self, stream: TextIO, folder: Path) -> None:
        self._stream = stream
        self._folder = folder
        self._seen: dict[str, tuple[object, ...]] = {}
        self._maps: dict[str | None, MapProgress] = {}

    def write(self, lines: Iterable[Line]) -> None:
        with contextlib.suppress(OSError):  # a full disk under the log is no reason to stop the children
            for line in lines:
                say(*line, stream=self._stream)

    def close(self) -> None:
        pass

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        self._seen = {task.id: _phase(task) for task in tasks}
        maps = [entry for entry in folded(tasks) if isinstance(entry, Map)]
        self._maps = {found.id: MapProgress(found, self._folder, self.narrates) for found in maps}
        self.write(outcomes.opening(run, tasks))
        for found in maps:
            if not found.is_open:
                self.write(self._maps[found.id].summary())

    def ended(self, outcome: Snapshot) -> None:
        for found in self._maps.values():
            self.write(found.summary())
        self.write([[], *traffic_text.summary(outcome), *outcomes.closing(outcome)])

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
            self.write(outcomes.account(task, self._folder))
        elif self.narrates and (task.state == "running" or task.reason):
            self.write([outcomes.headline(task)])

    def checking(self, what: str) -> None:
        pass

    def checked(self, what: str, check: CheckRecord) -> None:
        if self.narrates and (check.failure or not self._maps):  # a map has checks by the hundred
            verdict = "failed" if check.failure else "passed"
            self.write(
                [[(f"  check of {what}: {verdict} in {format_duration(check.ended - check.started)}", "dim")]]
            )

    def noted(self, note: str) -> None:
        self.write([[("note: ", "yellow"), note]])


def _phase(task: TaskRecord) -> tuple[object, ...]:
    return task.state, task.reason, len(task.attempts), task.last and task.last.silent_since


def follow(folder: Path, as_json: bool, work: Callable[[Observer, Stopper], Snapshot]) -> None:
    """Shows `work` while it lasts, then exits with its code."""
    stream = sys.stderr if as_json else sys.stdout
    if is_terminal(stream):
        from supervisor.cli.render.live import LiveProgress

        progress: Progress = LiveProgress(stream, folder)
    else:
        progress = Progress(stream, folder)
    try:
        outcome = work(progress, stop_on_signals(progress))
    finally:
        progress.close()
    progress.ended(outcome)
    if as_json:
        print_json(outcome.document())
    raise typer.Exit(130 if outcome.run.state == "interrupted" else 0 if outcome.ok else 1)


def stop_on_signals(progress: Progress) -> Stopper:
    stopper, times = Stopper(), 0

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal times
        times += 1
        if times == 2:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # being killed loses nothing either
        stopper.request()

    def tell() -> None:
        if times:
            more = " Once more ends it now; the next run then saves the work." if times > 1 else ""
            progress.write([[(f"Stopping the children and saving their work.{more}", "yellow")]])

    stopper.on_request(tell)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handle)
    return stopper
