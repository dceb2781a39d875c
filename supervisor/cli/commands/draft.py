"""`supervise draft`"""

import os
import shlex
import sys
from typing import Annotated

import typer

from supervisor.cli.options import AgentOption, read_text
from supervisor.cli.render import forecast_text
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import complain, is_terminal, say
from supervisor.draft.drafting import MOST_TRIES, draft
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.run.scheduling.forecast import forecast
from supervisor.run.stopper import stop_on_any_signal


def command(
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="What is to be done; - reads standard input.")],
    agent: AgentOption = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="A new file; else standard output.")
    ] = None,
) -> None:
    """Have an agent read the repository and propose a task file. No task is run."""
    if not (goal := read_text(goal).strip()):
        raise SuperviseError("the goal is empty", "say what is to be done")
    if output is not None and os.path.lexists(output):
        raise SuperviseError(f"{output} exists, and `draft` overwrites nothing", "name another file")
    if output is not None and not os.access(os.path.dirname(os.path.abspath(output)), os.W_OK):
        raise SuperviseError(f"{output} cannot be written", "name a file in a folder that exists")
    text, ownership, workload, mistakes = draft(Repository.find(), goal, agent, Notes(), stop_on_any_signal())
    if mistakes:
        for line in text.decode(errors="replace").splitlines():  # it was paid for, and may be easy to mend
            say("  ", line, stream=sys.stderr)
        for mistake in mistakes:
            complain(str(mistake), mistake.hint)
        complain(
            f"after {MOST_TRIES} tries, the draft still has mistakes", "mend it by hand, or reword the goal"
        )
        raise typer.Exit(1)
    _put_out(text, output)
    forecasts = forecast(workload.tasks, ownership, workload.pools, workload.dependencies)
    lines: list[Line] = [
        forecast_text.heading(forecasts, workload.jobs),
        *forecast_text.entries(forecasts, [], workload, ownership),
    ]
    file = shlex.quote(output) if output else "FILE"
    first = f"Read {file}" if output else "Read it and save it"
    lines.append([f"{first}, then: supervise add --file {file}   Or: supervise run {file}"])
    for row in lines:
        say(*row, stream=sys.stdout if output else sys.stderr)


def _put_out(text: bytes, output: str | None) -> None:
    if output is not None:
        try:
            with open(output, "xb") as file:
                file.write(text)
        except OSError as error:
            _put_out(text, None)
            raise SuperviseError(
                f"cannot make {output}: {error.strerror}", "the draft is printed above"
            ) from None
    elif is_terminal(sys.stdout):
        for line in text.decode(errors="replace").splitlines():
            say(line)
    else:
        sys.stdout.buffer.write(text)
        sys.stdout.flush()
