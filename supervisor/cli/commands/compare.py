"""`supervise compare`"""

import os
import sys
from pathlib import Path
from typing import Annotated, TextIO

import typer

from boundary.problems import BadValue
from boundary.words import count
from supervisor.cli.options import (
    CheckOption,
    GatewayOption,
    IsolationOption,
    JsonOption,
    parse_gateway,
    parse_isolation,
    parse_jobs,
)
from supervisor.cli.render import compare_text, outcomes
from supervisor.cli.render.follow import stop_on_signals
from supervisor.cli.render.output import print_json
from supervisor.cli.render.progress import Progress
from supervisor.compare.analysis import compare, succeeded, wall_time
from supervisor.compare.trials import Design, Watcher, run_trials
from supervisor.config.units import Duration, format_duration
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.records import Invocation, RunRecord, TaskRecord
from supervisor.reports.snapshot import Snapshot
from supervisor.run.workload import Assignment

_MOST_REPEATS = 100
_LONGEST_COOLDOWN = 7 * 86400
_FAILURE_ROWS = 3


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The task file.")],
    jobs: Annotated[
        str, typer.Option("--jobs", "-j", metavar="N,N...", help="The settings to time, such as 1,3,6,auto.")
    ],
    repeat: Annotated[int, typer.Option(metavar="N", help="Runs of each setting; a winner takes 3.")] = 1,
    cooldown: Annotated[
        str | None, typer.Option(metavar="D", help="The pause between runs; 1m after one that met a limit.")
    ] = None,
    isolation: IsolationOption = None,
    check: CheckOption = None,
    gateway: GatewayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time the same tasks at each concurrency. Lands nothing."""
    design = _design(jobs, repeat, cooldown)
    asked = Invocation(
        os.path.abspath(file),
        isolation=parse_isolation(isolation),
        check=check,
        gateway=parse_gateway(gateway),
    )
    repo = Repository.find()
    progress = _Trials(sys.stderr if as_json else sys.stdout, repo.state_dir)
    stopper = stop_on_signals(progress)
    runs = run_trials(repo, asked, design, progress, stopper)
    result = compare(design.jobs, runs)
    state = "interrupted" if stopper.requested else runs[-1].run.state
    progress.write([[], *compare_text.lines(result)])
    if state != "finished":
        progress.write([[(f"{state.capitalize()} after {len(runs)} of {len(design.order)} runs.", "yellow")]])
    if as_json:
        print_json(compare_text.document(result, state))
    raise typer.Exit(130 if state == "interrupted" else 0 if all(run.ok for run in runs) else 1)


def _design(jobs: str, repeat: int, cooldown: str | None) -> Design:
    settings = [parse_jobs(part.strip()) for part in jobs.split(",")]
    if len(set(settings)) < len(settings):
        raise SuperviseError("--jobs names a setting twice", "to run each more than once, use --repeat")
    if not 1 <= repeat <= _MOST_REPEATS:
        raise SuperviseError(f"--repeat cannot be {repeat}", f"write 1 to {_MOST_REPEATS}")
    try:
        pause = None if cooldown is None else Duration.parse(cooldown)
    except BadValue:
        raise SuperviseError(f"--cooldown cannot be '{cooldown}'", "write it like 0, 30s or 2m") from None
    if pause and pause > _LONGEST_COOLDOWN:
        raise SuperviseError(f"--cooldown cannot be '{cooldown}'", "write at most 7d")
    return Design(settings, repeat, pause)


class _Trials(Progress, Watcher):
    """Two lines a run. Tasks are named only when they fail."""

    narrates = False

    def __init__(self, stream: TextIO, folder: Path) -> None:
        super().__init__(stream, folder)
        self._number = self._total = 0

    def planned(self, design: Design, assignment: Assignment, base: str) -> None:
        self._total, workload = len(design.order), assignment.workload
        what = f": {count(self._total, 'run')} of {count(len(workload.tasks), 'task')}, from {base[:10]}"
        self.write([[("Comparing", "bold"), what]])
        if workload.budget:
            self.noted("each run has the whole budget to itself")

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        self._number += 1
        self.write(
            [[f"{self._number}/{self._total}  --jobs {run.jobs or 'auto'}  ", (f"run {run.id}", "dim")]]
        )

    def changed(self, task: TaskRecord) -> None:
        pass

    def cooling(self, seconds: float) -> None:
        self.write([[(f"Cooling down for {format_duration(seconds)}.", "dim")]])

    def measured(self, run: Snapshot) -> None:
        took = f" in {format_duration(wall)}" if (wall := wall_time(run)) else ""
        self.write([[f"     {len(succeeded(run)):,} of {len(run.tasks):,} succeeded{took}"]])
        others = [task for task in run.tasks if task.state not in SUCCEEDED and task.reason]
        self.write(["     ", *outcomes.headline(task)] for task in others[:_FAILURE_ROWS])
