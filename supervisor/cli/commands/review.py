"""`supervise review`"""

import contextlib
import shlex
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from boundary.problems import suggest
from boundary.words import count
from supervisor.cli.options import JsonOption, RunOption
from supervisor.cli.render import review_text
from supervisor.cli.render.follow import stop_on_signals
from supervisor.cli.render.output import print_json, say
from supervisor.cli.render.progress import LandingProgress
from supervisor.cli.streams import has_reader
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.commands import Decide
from supervisor.journal.queue import Waiting, waiting
from supervisor.journal.store import Journal
from supervisor.reports.documents import task_document
from supervisor.reports.remarks import argument
from supervisor.reports.snapshot import snapshot
from supervisor.run.asking import ask
from supervisor.run.machine.turns import has_claim
from supervisor.run.stopper import Stopper

command = typer.Typer(rich_markup_mode=None)

_ANSWERS = ("approve", "reject", "skip", "quit")
_PROMPTS = {
    "reject": "Comment for its next attempt, or nothing: ",
    "type": "Your answer, which grants no path: ",
}

TreeOption = Annotated[
    str | None, typer.Option("--tree", metavar="ID", help="Refuse unless this is still what is held.")
]


@command.callback(invoke_without_command=True)
def walk(context: typer.Context) -> None:
    """Go through the work that waits for a person."""
    if context.invoked_subcommand:
        return
    repo = Repository.find()
    journal, seen, ok = Journal(repo.state_dir), set(), True
    while queue := [w for w in waiting(journal) if (w.run.id, w.task.id, w.hold.since) not in seen]:
        item = queue[0]
        seen.add((item.run.id, item.task.id, item.hold.since))
        review_text.present(repo, journal, item, len(queue) - 1)
        if item.task.question:
            answer = _ask("[a]pprove, [t]ype an answer, [r]eject, [s]kip or [q]uit? ", ("type", *_ANSWERS))
        else:
            answer = _ask("[a]pprove, [r]eject, [s]kip or [q]uit? ", _ANSWERS)
        if answer == "quit":
            break
        comment = _read(_PROMPTS[answer]) if answer in _PROMPTS else None
        if answer != "skip" and (comment or answer != "type"):
            ok &= _decide(repo, item, answer == "approve", item.hold.subject, comment, Stopper())
        say()
    left = len(waiting(journal))
    say(f"{count(left, 'task')} still in the queue." if left else "Nothing waits for review.")
    raise typer.Exit(0 if ok else 1)


def _read(prompt: str) -> str | None:
    print(prompt, end="", flush=True)
    line = ""
    if has_reader(sys.stdout):  # nobody decides on work that they were not shown
        with contextlib.suppress(OSError):  # the terminal has gone
            line = sys.stdin.readline()
    if not line or not sys.stdin.isatty():
        say()
    return line.strip() if line else None


def _ask(prompt: str, answers: Sequence[str]) -> str:
    """There is no default, so that a stray Enter approves nothing."""
    while (word := _read(prompt)) is not None:
        if found := [answer for answer in answers if word and answer.startswith(word.lower())]:
            return found[0]
    return answers[-1]


@command.command("list")
def list_queue(as_json: JsonOption = False) -> None:
    """List what waits, oldest first."""
    repo = Repository.find()
    journal = Journal(repo.state_dir)
    queue = waiting(journal)
    if as_json:
        runs = {run: snapshot(repo, journal, run) for run in {item.run.id for item in queue}}
        tasks = [task_document(runs[run.id], task) for run, task, _ in queue]
        print_json({"version": 1, "tasks": tasks})
        return
    for item in queue:
        say(*review_text.row(item))
    say("Go through them with: supervise review" if queue else "Nothing waits for review.")


@command.command()
def approve(
    names: Annotated[list[str], typer.Argument(metavar="TASK...", help="Tasks, or a map for all its items.")],
    run: RunOption = None,
    tree: TreeOption = None,
) -> None:
    """Approve held work, which is then checked and landed; an irreversible start; or what a task asks for."""
    repo = Repository.find()
    items = [item for name in dict.fromkeys(names) for item in _named(repo, name, run, tree)]
    if len(items) > 1 and (starts := [item.task.id for item in items if item.hold.kind == "start"]):
        hint = f"approve it alone: supervise review approve {argument(starts[0])}"
        raise SuperviseError(f"{starts[0]} is irreversible, and is never approved in bulk", hint)
    # Work that holds its files goes first, or it would be in the way of the rest.
    items.sort(key=lambda item: item.task.merges and not has_claim(item.task))
    stopper = stop_on_signals(LandingProgress(sys.stdout, repo.state_dir))
    landed = [_decide(repo, item, True, tree or item.hold.subject, None, stopper) for item in items]
    raise typer.Exit(0 if all(landed) else 1)


@command.command()
def reject(
    name: Annotated[str, typer.Argument(metavar="TASK")],
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="What its next attempt is told.")
    ] = None,
    run: RunOption = None,
    tree: TreeOption = None,
) -> None:
    """Turn held work back. It stays saved."""
    repo = Repository.find()
    for item in _named(repo, name, run, tree):
        _decide(repo, item, False, tree or item.hold.subject, message, Stopper())


def _named(repo: Repository, name: str, run: str | None, tree: str | None) -> list[Waiting]:
    journal = Journal(repo.state_dir)
    wanted = journal.find_run(run).id if run else None
    queue = [item for item in waiting(journal) if wanted in (None, item.run.id)]
    found = [item for item in queue if name in (item.task.id, item.task.map)]
    if not found:
        hint = suggest(name, {item.task.id for item in queue}) if queue else "nothing waits for review"
        if any(task.id == name for _, task in journal.tasks_in("checking")):
            hint = (
                f"it is still being checked; `supervise wait {shlex.quote(name)}` returns when that is over"
            )
        raise SuperviseError(f"'{name}' does not await a decision", hint)
    found = [item for item in found if item.hold.subject.startswith(tree or "")] or found
    if len(runs := sorted({item.run.id for item in found})) > 1:
        raise SuperviseError(
            f"{name} is held in {len(runs)} runs", f"add --run and one of: {', '.join(runs)}"
        )
    return found


def _decide(
    repo: Repository, item: Waiting, yes: bool, subject: str, comment: str | None, stopper: Stopper
) -> bool:
    """False if approved work did not reach its branch."""
    progress = LandingProgress(sys.stdout, repo.state_dir)
    answer = ask(repo, Decide(item.task.id, yes, subject, comment or "", run=item.run.id), progress, stopper)
    for note in answer.notes:
        progress.noted(note)
    journal = Journal(repo.state_dir)
    review_text.decided(answer, snapshot(repo, journal, item.run.id), yes, journal)
    if not yes or answer.taken_up_by or item.hold.kind == "start":
        return True
    return answer.tasks[-1].state in SUCCEEDED and not (answer.landing and answer.landing.obstacle)
