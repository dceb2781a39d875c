"""`supervise report`"""

from typing import Annotated

import typer

from supervisor.cli.options import JsonOption
from supervisor.cli.render import closing, map_text, outcomes, report_text
from supervisor.cli.render.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.journal.store import Journal
from supervisor.reports.documents import run_document
from supervisor.reports.snapshot import snapshot


def command(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id; the newest.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what happened in a run, and where its time went."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    outcome = snapshot(repo, journal, run)
    if as_json:
        print_json(run_document(outcome))
        return
    lines = [*outcomes.opening(outcome.run, outcome.tasks), []]
    if outcome.run.kind == "compare":
        lines.insert(-1, [("One run of a comparison: its work landed on no branch.", "yellow")])
    lines += map_text.accounts(outcome, journal.folder)
    lines += ([("note: ", "yellow"), note] for note in outcome.run.notes)
    for line in (*lines, *report_text.measurements(outcome), [], *closing.lines(outcome)):
        say(*line)
