"""`supervise show`"""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from boundary.words import abridged, count
from supervisor.cli.options import RunOption
from supervisor.cli.render import map_text, outcomes
from supervisor.cli.render.diffs import say_diff
from supervisor.cli.render.output import say
from supervisor.cli.streams import has_reader
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch
from supervisor.git.repository import Repository
from supervisor.journal.logs import GrowingLog, tail
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.maps import Map, maps_of
from supervisor.reports.snapshot import snapshot
from supervisor.reports.waiting import may_move

_LOG_ROWS = 40
_POLL = 0.2


def command(
    name: Annotated[str, typer.Argument(metavar="TASK", help="A task's id, or a map's.")],
    run: RunOption = None,
    attempt: Annotated[int | None, typer.Option(metavar="N", help="An earlier attempt, from 1.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print its log as it grows, until it ends.")
    ] = False,
) -> None:
    """Show one task's verdict, diff and log, or all that a map did not land."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    record, task = journal.find_task(name, run, or_map=True)
    if task.id != name:
        if attempt is not None or follow:
            raise SuperviseError(f"{name} is a map, and has no attempts", f"name an item, such as {task.id}")
        _say_map(journal, record, maps_of(snapshot(repo, journal, record.id).tasks)[name])
        return
    task = snapshot(repo, journal, record.id).tasks[task.position]
    if attempt is not None and not 1 <= attempt <= len(task.attempts):
        raise SuperviseError(f"{name} had {count(len(task.attempts), 'attempt')}", "leave out --attempt")
    if follow and attempt in (None, len(task.attempts)):
        _follow(repo, journal, record, task)
        return
    _say_task(repo, record, task, attempt)
    shown = task.last if attempt is None else task.attempts[attempt - 1]
    for title, log in (("Its log", shown.log), ("The check's log", shown.check_log)) if shown else ():
        if log:
            _say_log(title, journal.folder / log)
    if steps := list(outcomes.next_steps(task)) if shown is task.last else []:
        say()
        for line in steps:
            say(*line)


def _say_task(repo: Repository, run: RunRecord, task: TaskRecord, attempt: int | None) -> None:
    shown = task.last if attempt is None else task.attempts[attempt - 1]
    say(*outcomes.headline(task))
    say((f"  run {run.id}; scope: {outcomes.scope_text(task)}", "dim"))
    for earlier in task.attempts[:-1]:
        ending = (
            "edited by hand"
            if earlier.by_hand
            else earlier.reason or ("passed" if earlier.state else "interrupted")
        )
        if any((hold.kind, hold.attempt) == ("result", earlier.number) for hold in task.holds):
            ending = earlier.reason or "held for review"
        say(f"  attempt {earlier.number}: {outcomes.one_line(ending)}")
    for message in task.messages:
        say(
            "  it was told: ", outcomes.one_line(message.text) or f"it may change {abridged(message.allowed)}"
        )
    if task.state == "held" and (asked := task.question.text if task.question else task.holds[-1].command):
        for text in asked.rstrip().split("\n"):
            say("    ", text)
    if shown is None:
        return
    for line in outcomes.evidence(shown, repo.state_dir, rows=None):
        say(*line)
    if shown.saved:
        say()
        say(("Its work", "bold"), (f" (saved as {shown.saved})", "dim"))
        say_diff(patch(repo.git, shown.base, repo.resolve(shown.saved)))
    elif task.state == "running" and shown is task.last:
        from supervisor.reports.work import commit_so_far  # it brings the workspaces

        say()
        commit = None if shown.worker else commit_so_far(repo, run.id, task, shown)
        absence = f" is on the worker {shown.worker}" if shown.worker else " cannot be read now"
        say(("Its work so far", "bold"), ("" if commit else absence, "dim"))
        if commit:
            say_diff(patch(repo.git, shown.base, commit))


def _follow(repo: Repository, journal: Journal, run: RunRecord, task: TaskRecord) -> None:
    """Through any further attempts, until the task has ended or needs a person."""
    _say_task(repo, run, task, None)
    log: GrowingLog | None = None
    while has_reader(sys.stdout):
        now = snapshot(repo, journal, run.id)
        task = now.tasks[task.position]
        is_over = not may_move(now, task)
        for line in log.new_lines(is_over) if log else ():
            say("  ", line)
        if task.last and task.last.log and (not log or log.path != journal.folder / task.last.log):
            log = GrowingLog(journal.folder / task.last.log)
            say()
            say((f"The log of attempt {task.last.number}", "bold"), (f" ({log.path})", "dim"))
        elif is_over:
            break
        else:
            time.sleep(_POLL)
    say()
    for row in outcomes.account(task, journal.folder):
        say(*row)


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
