"""`supervise status`"""

import contextlib
import shutil
import sys
import time
from collections.abc import Iterator
from typing import Annotated

import typer

from supervisor.cli.options import JsonOption
from supervisor.cli.render import outcomes, status_text
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import is_terminal, print_json, say
from supervisor.cli.streams import has_reader
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.store import Journal
from supervisor.reports.documents import NO_RUN, run_document
from supervisor.reports.snapshot import Snapshot, mark_seen, with_guests

_REFRESH = 0.5  # seconds


def command(
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep the table up to date until the run ends.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what the newest run is doing."""
    if watch and as_json:
        raise SuperviseError(
            "--watch and --json exclude each other", "`supervise wait --json` reports the end"
        )
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    if not journal.runs() and (as_json or not journal.is_in_a_workspace):
        print_json(NO_RUN) if as_json else say(outcomes.NOTHING_YET)
        return
    if watch:
        _watch(repo, journal)
    now = with_guests(repo, journal)
    mark_seen(journal, now.run)
    if as_json:
        print_json(run_document(now))
    else:
        for line in _lines(repo, journal, now):
            say(*line)


def _lines(repo: Repository, journal: Journal, now: Snapshot) -> list[Line]:
    width = shutil.get_terminal_size((160, 0)).columns
    return [*status_text.lines(now, width), *status_text.earlier(repo, journal, now)]


def _while_live(repo: Repository, journal: Journal) -> Iterator[Snapshot]:
    while has_reader(sys.stdout):
        began = time.monotonic()
        if (now := with_guests(repo, journal)).run.state != "running":
            return
        yield now
        time.sleep(max(_REFRESH, 5 * (time.monotonic() - began)))


def _watch(repo: Repository, journal: Journal) -> None:
    """A pipe gets the table anew whenever a task's state has changed."""
    if is_terminal(sys.stdout):
        from supervisor.cli.render.live import LiveTable

        with contextlib.closing(LiveTable(sys.stdout)) as table:
            for now in _while_live(repo, journal):
                table.show(_lines(repo, journal, now))
        return
    shown = None
    for now in _while_live(repo, journal):
        if shown != (shown := [(task.id, task.state, len(task.attempts)) for _, task in now.everything]):
            for line in (*_lines(repo, journal, now), []):
                say(*line)
