"""`supervise open`"""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from boundary.words import abridged
from supervisor.cli.options import RunOption
from supervisor.cli.render import outcomes
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.output import Span, say
from supervisor.errors import SuperviseError
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.processes import fork_server
from supervisor.reports.task_account import how_to_land_edits, own_steps
from supervisor.run.stopper import stop_on_any_signal
from supervisor.run.visit import Visit

_UNSETTLED = "held", "pending"


def command(
    name: Annotated[str, typer.Argument(metavar="TASK")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[-- CMD...]", help="Else your shell.")] = None,
    agent: Annotated[bool, typer.Option("--agent", help="Go on with the agent's own conversation.")] = False,
    run: RunOption = None,
) -> None:
    """Try or mend a task's work, in a workspace that has it and the dependencies."""
    if agent and words:
        raise SuperviseError("--agent and a command exclude each other", "keep one")
    fork_server.start_early()
    repo, notes = Repository.find(), Notes()
    with contextlib.closing(Objects(repo.git)) as objects:
        visit = Visit(repo, objects, name, run, notes)

        def entering(root: Path) -> None:
            if not words:
                fate = "becomes its next attempt" if visit.is_editable else "does not reach the task"
                _tell(f"This is a private copy with the work of {name}, at {root}. What you change {fate}.")
            if visit.work and visit.work.conflicts:
                notes.noted(f"these have conflict markers: {abridged(visit.work.conflicts)}")
            if visit.work and visit.work.left_out:
                notes.noted(
                    f"its changes to these conflict, and are not here: {abridged(visit.work.left_out)}"
                )

        argv = None if agent else words or [os.environ.get("SHELL") or "/bin/sh"]
        status, task, kept_as = visit.run(argv, stop_on_any_signal(), entering)
    if task and task.last:
        _tell("Your changes are saved as attempt ", str(task.last.number), " of ", (name, "bold"), ".")
        steps = [*own_steps(task, run), *(how_to_land_edits(task, run) if task.state in _UNSETTLED else ())]
        for line in (*outcomes.evidence(task.last, repo.state_dir), *outcomes.remark_lines(steps)):
            _tell(*line)
    elif kept_as:
        _tell(f"Your changes are not part of {name}. The copy is saved as {kept_as}; see it with `git show`.")
    raise typer.Exit(status if status >= 0 else 128 - status)


def _tell(*spans: Span) -> None:
    """Standard output is the command's."""
    say(*spans, stream=sys.stderr)
