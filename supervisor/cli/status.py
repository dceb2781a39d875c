"""`supervise status`"""

import shutil

from supervisor.cli import outcomes
from supervisor.cli.options import JsonOption
from supervisor.cli.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.journal.reading import snapshot
from supervisor.journal.records import SUCCEEDED, UNDER_WAY
from supervisor.journal.store import Journal

_ROWS = 40


def command(as_json: JsonOption = False) -> None:
    """Show what the newest run is doing."""
    journal = Journal(Repository.find().state_dir)
    if not journal.runs():
        if as_json:
            print_json({"version": 1, "run": None, "tasks": []})
        else:
            say("Nothing has been run here yet. Start with: supervise run")
        return
    now = snapshot(journal)
    if as_json:
        print_json(now.document())
        return
    say((f"Run {now.run.id}", "bold"), f" is {now.run.state}.")
    tasks = now.tasks
    if len(tasks) > _ROWS:
        tasks = sorted(
            tasks, key=lambda t: (t.state not in UNDER_WAY, t.state in SUCCEEDED, t.state == "pending")
        )
    for line in outcomes.table(tasks[:_ROWS], shutil.get_terminal_size((160, 0)).columns):
        say(*line)
    if len(tasks) > _ROWS:
        say(f"  and {len(tasks) - _ROWS:,} more")
    for line in outcomes.closing(now):
        say(*line)
