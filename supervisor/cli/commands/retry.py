"""`supervise retry`"""

from typing import Annotated

import typer

from boundary.words import abridged
from supervisor.cli.options import AllowOption, RunOption, read_text
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.output import say
from supervisor.config.spec import Again
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.reports.remarks import task_argument
from supervisor.run.talking import Caller


def command(
    name: Annotated[str, typer.Argument(metavar="TASK")],
    message: Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="What it is to know.")] = "",
    allow: AllowOption = None,
    go_on: Annotated[bool, typer.Option("--continue", help="Go on from its earlier work.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start without its earlier work.")] = False,
    run: RunOption = None,
) -> None:
    """Make another attempt, in the background, at a task that did not land."""
    if go_on and fresh:
        raise SuperviseError("--continue and --fresh exclude each other", "keep one")
    again: Again | None = "continue" if go_on else "fresh" if fresh else None
    notes = Notes()
    answer = Caller(Repository.find(), notes).retry(name, read_text(message), allow or [], again, run)
    notes.all_of(answer.notes)
    behind = abridged(task.id for task in answer.tasks if name not in (task.id, task.map))
    say(
        f"Run {answer.taken_up_by} has taken up ",
        (name, "bold"),
        f", and after it {behind}." if behind else ".",
    )
    say((f"  See how it goes with: supervise status   Or: supervise wait {task_argument(name, run)}", "dim"))
