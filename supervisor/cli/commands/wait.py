"""`supervise wait`"""

from typing import Annotated

import typer

from boundary.durations import Duration
from boundary.problems import BadValue, InvalidInput
from supervisor.cli.options import JsonOption, RunOption
from supervisor.cli.render import closing, outcomes, traffic_text
from supervisor.cli.render.map_text import accounts
from supervisor.cli.render.output import print_json, say
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.reports.documents import NO_RUN, run_document
from supervisor.reports.run_account import why_it_stopped
from supervisor.reports.waiting import wait


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="Else all of the newest run.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="D", help="Give up after so long, as in 90s or 10m.")
    ] = None,
    run: RunOption = None,
    as_json: JsonOption = False,
) -> None:
    """Return when tasks have ended or need a person, and what passed is on the branch."""
    if run and not names:
        raise SuperviseError(
            "--run goes with the name of a task", "`supervise report RUN` shows an earlier run"
        )
    try:
        seconds = None if timeout is None else Duration.parse(timeout)
    except BadValue as error:
        raise InvalidInput([error.at("--timeout")]) from None
    repo = Repository.find()
    if not (waited := wait(repo, names or [], run, seconds)):
        print_json(NO_RUN) if as_json else say(outcomes.NOTHING_YET)
        return
    now = waited.now
    if as_json:
        print_json(run_document(now) | {"timed_out": waited.timed_out})
    else:
        lines = [line for part in (now, *now.guests) for line in accounts(part, repo.state_dir)]
        lines += ([("note: ", "yellow"), note] for note in now.run.notes)
        for line in (*lines, [], *traffic_text.summary(now), *closing.lines(now)):
            say(*line)
        if waited.timed_out:
            say((f"Gave up waiting after {timeout}.", "yellow"), " The run goes on; see: supervise status")
    if not waited.ok and not waited.timed_out and now.run.state == "interrupted":
        if now.run.error or now.was_killed:
            raise SuperviseError(*why_it_stopped(now))
        raise typer.Exit(130)
    raise typer.Exit(0 if waited.ok else 1)
