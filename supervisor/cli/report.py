"""`supervise report`"""

from typing import Annotated

import typer

from supervisor.cli import outcomes
from supervisor.cli.options import JsonOption
from supervisor.cli.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.journal.reading import snapshot
from supervisor.journal.store import Journal


def command(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id; the newest.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what happened in a run."""
    journal = Journal(Repository.find().state_dir)
    outcome = snapshot(journal, run)
    if as_json:
        print_json(outcome.document())
        return
    lines = [*outcomes.opening(outcome.run, outcome.tasks), []]
    for task in outcome.tasks:
        lines += outcomes.account(task, journal.folder)
    lines += ([("note: ", "yellow"), note] for note in outcome.run.notes)
    for line in (*lines, [], *outcomes.closing(outcome)):
        say(*line)
