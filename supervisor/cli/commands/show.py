"""`supervise show`"""

from pathlib import Path
from typing import Annotated

import typer

from boundary.words import count
from supervisor.cli.options import RunOption
from supervisor.cli.render import map_text, outcomes
from supervisor.cli.render.diffs import say_diff
from supervisor.cli.render.output import say
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch
from supervisor.git.repository import Repository
from supervisor.journal.logs import tail
from supervisor.journal.records import RunRecord
from supervisor.journal.store import Journal
from supervisor.reports.maps import Map, maps_of
from supervisor.reports.snapshot import snapshot

_LOG_ROWS = 40


def command(
    name: Annotated[str, typer.Argument(metavar="TASK", help="A task's id, or a map's.")],
    run: RunOption = None,
    attempt: Annotated[int | None, typer.Option(metavar="N", help="An earlier attempt, from 1.")] = None,
) -> None:
    """Show one task's verdict, diff and log, or all that a map did not land."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    record, task = journal.find_task(name, run, or_map=True)
    if task.id != name:
        if attempt is not None:
            raise SuperviseError(f"{name} is a map, and has no attempts", f"name an item, such as {task.id}")
        _say_map(journal, record, maps_of(snapshot(repo, journal, record.id).tasks)[name])
        return
    task = snapshot(repo, journal, record.id).tasks[task.position]
    if attempt is not None and not 1 <= attempt <= len(task.attempts):
        raise SuperviseError(f"{name} had {count(len(task.attempts), 'attempt')}", "leave out --attempt")
    shown = task.last if attempt is None else task.attempts[attempt - 1]
    say(*outcomes.headline(task))
    say((f"  run {record.id}; scope: {outcomes.scope_text(task)}", "dim"))
    for earlier in task.attempts[:-1]:
        say(f"  attempt {earlier.number}: {earlier.reason or 'interrupted'}")
    if task.state == "held" and (action := task.holds[-1].command):
        for text in action.rstrip().split("\n"):
            say("    ", text)
    if shown is None:
        return
    for line in outcomes.evidence(shown, journal.folder, rows=None):
        say(*line)
    if shown.saved:
        say()
        say(("Its work", "bold"), (f" (saved as {shown.saved})", "dim"))
        say_diff(patch(repo.git, shown.base, repo.resolve(shown.saved)))
    for title, log in (("Its log", shown.log), ("The check's log", shown.check_log)):
        if log:
            _say_log(title, journal.folder / log)


def _say_map(journal: Journal, run: RunRecord, found: Map) -> None:
    head, *rest = map_text.account(found, journal.folder, whole=True)
    say(*head)
    say((f"  run {run.id}", "dim"))
    for line in (*rest, map_text.see_one(found)):
        say(*line)


def _say_log(title: str, log: Path) -> None:
    lines = tail(log, _LOG_ROWS + 1)
    extent = "the end of " if len(lines) > _LOG_ROWS else ""
    say()
    say((title, "bold"), (f" ({extent}{log})", "dim"))
    for line in lines[-_LOG_ROWS:] or ["(empty)"]:
        say("  ", line)
