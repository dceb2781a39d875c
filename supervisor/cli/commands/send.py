"""`supervise send`"""

from typing import Annotated

import typer

from supervisor.cli.options import AllowOption, RunOption, read_text
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.output import say
from supervisor.git.repository import Repository
from supervisor.run.talking import Caller, how_it_arrives


def command(
    name: Annotated[str, typer.Argument(metavar="TASK")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message; - reads it from standard input.")],
    allow: AllowOption = None,
    run: RunOption = None,
) -> None:
    """Steer a running task, or answer its question."""
    notes = Notes()
    answer = Caller(Repository.find(), notes).send(name, read_text(text), allow or [], run)
    notes.all_of(answer.notes)
    say("Sent. ", (name, "bold"), f" {how_it_arrives(answer)}.")
