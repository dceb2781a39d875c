"""`supervise status`"""

import shutil
from collections.abc import Iterator
from functools import partial

from supervisor.cli.options import JsonOption
from supervisor.cli.render import map_text, outcomes, pool_text
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.journal.causes import SUCCEEDED, UNDER_WAY
from supervisor.journal.records import TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.maps import Map, folded
from supervisor.reports.snapshot import Snapshot, snapshot

_ROWS = 40


def command(as_json: JsonOption = False) -> None:
    """Show what the newest run is doing."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    if not journal.runs():
        if as_json:
            print_json({"version": 1, "run": None, "tasks": []})
        else:
            say("Nothing has been run here yet. Start with: supervise run")
        return
    now = snapshot(repo, journal)
    if as_json:
        print_json(now.document())
        return
    for line in lines(now, shutil.get_terminal_size((160, 0)).columns):
        say(*line)
    for run in dict.fromkeys(run for run, _ in journal.owed() if run != now.run.id):
        older = snapshot(repo, journal, run)
        for task in (task for task in older.tasks if task.owed):
            why = outcomes.waiting(older, task) or outcomes.state_name(task.state)
            say(outcomes.MARKS[task.state], " ", (task.id, "bold"), f" of run {run}  {why}")


def lines(now: Snapshot, width: int) -> Iterator[Line]:
    yield [(f"Run {now.run.id}", "bold"), f" is {now.run.state}."]
    tasks: list[TaskRecord] = []
    for entry in folded(now.tasks):
        if not isinstance(entry, Map):
            tasks.append(entry)
        elif entry.is_open and now.run.state == "running":
            yield map_text.bar(entry, width)
            yield from map_text.setbacks(entry)
            tasks += map_text.running(entry)
        else:
            yield from map_text.account(entry, None)
    if len(tasks) > _ROWS:
        tasks = sorted(
            tasks, key=lambda t: (t.state not in UNDER_WAY, t.state in SUCCEEDED, t.state == "pending")
        )
    yield from outcomes.table(tasks[:_ROWS], width, partial(outcomes.standing, now))
    if len(tasks) > _ROWS:
        yield [f"  and {len(tasks) - _ROWS:,} more"]
    if pools := list(pool_text.table(now)):
        yield from ([], *pools, [])
    yield from outcomes.closing(now)
