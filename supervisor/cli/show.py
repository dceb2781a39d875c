"""`supervise show`"""

from pathlib import Path
from typing import Annotated

import typer

from boundary.words import count
from supervisor.cli import outcomes
from supervisor.cli.diffs import say_diff
from supervisor.cli.options import RunOption
from supervisor.cli.output import say
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch
from supervisor.git.repository import Repository
from supervisor.journal.logs import tail
from supervisor.journal.reading import snapshot
from supervisor.journal.store import Journal

_LOG_ROWS = 40


def command(
    name: Annotated[str, typer.Argument(metavar="TASK", help="The task's id.")],
    run: RunOption = None,
    attempt: Annotated[int | None, typer.Option(metavar="N", help="An earlier attempt, from 1.")] = None,
) -> None:
    """Show one task's verdict, diff and log."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    record, task = journal.find_task(name, run)
    task = snapshot(journal, record.id).tasks[task.position]
    if attempt is not None and not 1 <= attempt <= len(task.attempts):
        raise SuperviseError(f"{name} had {count(len(task.attempts), 'attempt')}", "leave out --attempt")
    shown = task.last if attempt is None else task.attempts[attempt - 1]
    say(*outcomes.headline(task))
    say((f"  run {record.id}; scope: {outcomes.scope_text(task)}", "dim"))
    for earlier in task.attempts[:-1]:
        say(f"  attempt {earlier.number}: {earlier.reason or 'interrupted'}")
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


def _say_log(title: str, log: Path) -> None:
    lines = tail(log, _LOG_ROWS + 1)
    extent = "the end of " if len(lines) > _LOG_ROWS else ""
    say()
    say((title, "bold"), (f" ({extent}{log})", "dim"))
    for line in lines[-_LOG_ROWS:] or ["(empty)"]:
        say("  ", line)
