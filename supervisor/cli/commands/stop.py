"""`supervise stop`"""

from typing import Annotated

import typer

from boundary.words import count
from supervisor.cli.options import RunOption
from supervisor.cli.render import outcomes
from supervisor.cli.render.notes import Notes
from supervisor.cli.render.output import say
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.run.talking import Caller

_MOST_SHOWN = 20


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help="Tasks, or maps.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All that is at work or has yet to start.")
    ] = False,
    run: RunOption = None,
) -> None:
    """End some tasks' agents, and save their work. The rest go on."""
    if bool(names) == everything or (everything and run):
        raise SuperviseError("say what to stop", "name some tasks, or give --all alone")
    notes, repo = Notes(), Repository.find()
    tasks, said = Caller(repo, notes).stop(names or [], run)
    notes.all_of(said)
    for task in tasks[:_MOST_SHOWN]:
        if task.stopping:
            say((task.id, "bold"), " has been told to stop, and does so once its workspace is set up.")
        elif task.state == "cancelled":
            for line in outcomes.account(task, repo.state_dir, run):
                say(*line)
    if len(tasks) > _MOST_SHOWN:
        say(f"And {count(len(tasks) - _MOST_SHOWN, 'more task')}. See: supervise status")
    if not tasks:
        say("Nothing is at work.")
