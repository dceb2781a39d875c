"""`supervise add`"""

from typing import Annotated

import typer

from boundary.words import abridged
from supervisor.cli.options import (
    AgentOption,
    AllowOption,
    JsonOption,
    OverlapOption,
    parse_overlap,
    read_text,
)
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.output import print_json, say
from supervisor.config.tasks import NewTask
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.run.talking import Caller, added_document


def command(
    prompt: Annotated[
        str | None, typer.Argument(metavar="[PROMPT]", help="What to do; - reads it from standard input.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Else one is made of the prompt.")
    ] = None,
    scope: Annotated[
        str | None,
        typer.Option("--scope", metavar="SCOPE", help="Owners or paths, with commas between; else '.'."),
    ] = None,
    allow: AllowOption = None,
    agent: AgentOption = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="CMD", help="A shell command, in place of an agent.")
    ] = None,
    needs: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Start once this task has landed.")
    ] = None,
    review: Annotated[bool, typer.Option("--review", help="Hold its work for your approval.")] = False,
    overlap: OverlapOption = None,
    file: Annotated[
        str | None, typer.Option("--file", metavar="FILE", help="Add the tasks of this file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give the live run one more task, or start a run in the background."""
    notes, text = Notes(), read_text(prompt or "")
    caller = Caller(Repository.find(), notes)
    given = NewTask(
        text,
        name,
        "." if scope is None else scope,
        allow or [],
        agent,
        run,
        needs or [],
        review,
        parse_overlap(overlap),
    )
    if file is not None and given != NewTask():
        raise SuperviseError("--file takes no prompt, and no flag of a task", "write those in the file")
    answer = caller.add(given) if file is None else caller.add_file(file)
    notes.all_of(answer.notes)
    if as_json:
        print_json(added_document(answer))
        return
    names = abridged(dict.fromkeys(task.map or task.id for task in answer.tasks), 8)
    say("Added ", (names, "bold"), f" to run {answer.taken_up_by}.")
    say(("  See how it goes with: supervise status   Or: supervise wait", "dim"))
