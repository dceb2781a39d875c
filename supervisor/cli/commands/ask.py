"""`supervise ask`. An agent's PATH has a copy of its own; this serves one whose shell has reset that."""

import os
from typing import Annotated

import typer

from boundary.problems import BadValue
from supervisor.agents.mailbox import VARIABLE
from supervisor.agents.mailbox.program import ASKED, record_question
from supervisor.cli.render.output import say
from supervisor.errors import SuperviseError


def command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The question.")],
    allow: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Ask for this path too.")] = None,
) -> None:
    """For an agent: ask a person a question, or for more scope, and then end the turn."""
    if not os.path.isdir(mailbox := os.environ.get(VARIABLE, "")):
        raise SuperviseError("only a task's agent can ask", "to tell a task something, use `supervise send`")
    try:
        record_question(mailbox, text, allow or [])
    except BadValue as error:
        raise SuperviseError(error.message, error.hint) from None
    say(ASKED)
