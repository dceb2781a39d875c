"""`supervise show`"""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from boundary.words import abridged, count
from supervisor.agents.steps import as_lines, steps_of
from supervisor.agents.steps.log_end import readable_tail
from supervisor.cli.options import RunOption
from supervisor.cli.render import map_text, outcomes
from supervisor.cli.render.diffs import say_diff
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import say
from supervisor.cli.render.review_text import comments
from supervisor.cli.streams import has_reader
from supervisor.errors import SuperviseError
from supervisor.git.entries import patch
from supervisor.git.repository import Repository
from supervisor.journal.logs import GrowingLog
from supervisor.journal.records import AttemptRecord, RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.logs import logs_of
from supervisor.reports.maps import Map, maps_of
from supervisor.reports.remarks import one_line
from supervisor.reports.snapshot import Snapshot, snapshot
from supervisor.reports.task_account import earlier_verdict, next_steps, verdict
from supervisor.reports.waiting import may_move
from supervisor.reports.work import work_of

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
    now = snapshot(repo, journal, record.id)
    if task.id != name:
        if attempt is not None or follow:
            raise SuperviseError(f"{name} is a map, and has no attempts", f"name an item, such as {task.id}")
        _say_map(journal, now, maps_of(now.tasks)[name])
        return
    task = now.tasks[task.position]
    if attempt is not None and not 1 <= attempt <= len(task.attempts):
        raise SuperviseError(f"{name} had {count(len(task.attempts), 'attempt')}", "leave out --attempt")
    if follow and attempt in (None, len(task.attempts)):
        _follow(repo, journal, now, task)
        return
    shown = task.last if attempt is None else task.attempts[attempt - 1]
    _say_task(repo, now, task, shown)
    for title, log in logs_of(shown) if shown else ():
        if shown and log in (shown.log, shown.check_log):  # a gate that passed has nothing to tell
            _say_log(title, journal.folder / log, repo.root)
    remarks = next_steps(now, task, now.name_in_commands)
    steps = outcomes.remark_lines(it for it in remarks if not (it.command or "").startswith("supervise show"))
    if steps and shown is task.last:
        say()
        for line in steps:
            say(*line)


def _say_task(repo: Repository, now: Snapshot, task: TaskRecord, shown: AttemptRecord | None) -> None:
    place = (f"  run {now.run.id}; scope: {outcomes.scope_text(task)}", "dim")
    if shown and shown is not task.last:
        label, words = earlier_verdict(task, shown)
        which = f"  attempt {shown.number} of {len(task.attempts)}, {label}"
        lines: list[Line] = [[(task.id, "bold"), which, words and f": {words}"], [place]]
        for line in (*lines, *comments(task, shown.number)):
            say(*line)
    else:
        say(*outcomes.headline(task, verdict(now, task).detail))
        say(place)
        _say_history(task)
    if shown:
        for line in outcomes.evidence(shown, repo.state_dir, rows=None):
            say(*line)
        _say_work(repo, now.run, task, shown)


def _say_history(task: TaskRecord) -> None:
    for earlier in task.attempts[:-1]:
        label, words = earlier_verdict(task, earlier)
        say(f"  attempt {earlier.number}: {words or label}")
    for line in comments(task):
        say(*line)
    for message in task.messages:
        say("  it was told: ", one_line(message.text) or f"it may change {abridged(message.allowed)}")
    if task.state == "held" and (asked := task.question.text if task.question else task.holds[-1].command):
        for text in asked.rstrip().split("\n"):
            say("    ", text)


def _say_work(repo: Repository, run: RunRecord, task: TaskRecord, shown: AttemptRecord) -> None:
    if work := work_of(repo, run.id, task, shown):
        say()
        say((work.title, "bold"), (f" (saved as {shown.saved})" if shown.saved else "", "dim"))
        say_diff(patch(repo.git, work.old, work.new))
    elif shown.saved:
        say()
        say(("Its work", "bold"), (f" was saved as {shown.saved}, which is gone", "dim"))
    elif task.state == "running" and shown is task.last:
        absence = f" is on the worker {shown.worker}" if shown.worker else " cannot be read now"
        say()
        say(("Its work so far", "bold"), (absence, "dim"))


def _follow(repo: Repository, journal: Journal, now: Snapshot, task: TaskRecord) -> None:
    """Through any further attempts, until the task has ended or needs a person."""
    _say_task(repo, now, task, task.last)
    log: GrowingLog | None = None
    while has_reader(sys.stdout):
        now = snapshot(repo, journal, now.run.id)
        task = now.tasks[task.position]
        is_over = not may_move(now, task)
        for line in as_lines(steps_of(log.new_lines(is_over), str(repo.root))) if log else ():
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
    for row in outcomes.account(task, journal.folder, now.name_in_commands):
        say(*row)


def _say_map(journal: Journal, now: Snapshot, found: Map) -> None:
    head, *rest = map_text.account(found, journal.folder, whole=True)
    say(*head)
    say((f"  run {now.run.id}", "dim"))
    for line in (*rest, map_text.see_one(found, now.name_in_commands)):
        say(*line)


def _say_log(title: str, log: Path, root: Path) -> None:
    lines = readable_tail(log, _LOG_ROWS + 1, str(root))
    extent = "the end of " if len(lines) > _LOG_ROWS else ""
    say()
    say((title, "bold"), (f" ({extent}{log})", "dim"))
    for line in lines[-_LOG_ROWS:] or ["(empty)"]:
        say("  ", line)
