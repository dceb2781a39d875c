"""`supervise land`"""

from typing import Annotated

import msgspec
import typer

from boundary.patterns import Pattern
from boundary.problems import BadValue, InvalidInput
from supervisor.cli.options import (
    BranchOption,
    CheckOption,
    IsolationOption,
    JsonOption,
    RunOption,
    parse_isolation,
)
from supervisor.cli.render.follow import follow
from supervisor.cli.render.output import print_json, say
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation, RunRecord
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import Snapshot
from supervisor.run.asking import ask
from supervisor.run.landing.request import landing_of
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper


def command(
    name: Annotated[str, typer.Argument(metavar="TASK|RUN", help="Whose saved work to land.")],
    allow: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Let this path land, though it is out of scope.")
    ] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Leave this path out.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Land it without its gates, and without the tasks that it needs.")
    ] = False,
    run: RunOption = None,
    check: CheckOption = None,
    branch: BranchOption = None,
    isolation: IsolationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply saved work to the current tip, then judge, check and land it."""
    repo = Repository.find()
    kind, allow, drop = parse_isolation(isolation), _checked("--allow", allow), _checked("--drop", drop)
    origin, task = _find(Journal(repo.state_dir), name, run)
    place, asked = landing_of(repo, origin, task, Invocation(isolation=kind, check=check, branch=branch))
    asked.allow, asked.drop, asked.force = allow, drop, force
    named = origin.id if run or task is None else None

    def land(observer: Observer, stopper: Stopper) -> Snapshot:
        try:
            answer = ask(repo, asked, observer, stopper)
        except Interrupted:
            place.id, place.kind = origin.id, "land"
            tasks = [each for each in Journal(repo.state_dir).tasks(origin.id) if task in (None, each.id)]
            return Snapshot(msgspec.structs.replace(place, state="interrupted"), tasks, repo=repo)
        for note in answer.notes:
            observer.noted(note)
        if not answer.landing:
            news = f"{name} has no {'other ' * bool(answer.notes)}work that is missing from {asked.branch}"
            if as_json:
                print_json({"version": 1, "run": None, "tasks": [], "notes": [*answer.notes, news]})
            else:
                say(f"Nothing to land: {news}.")
            raise typer.Exit
        answer.landing.isolation = origin.isolation if kind in (None, "auto") else kind
        for record in answer.tasks:
            observer.changed(record)
            if record.state == "check_failed" and record.cause and record.cause.log:
                observer.noted(f"the whole log is {repo.state_dir / record.cause.log}")
        return Snapshot(answer.landing, answer.tasks, name_in_commands=named)

    follow(repo.state_dir, as_json, land, is_run=False, run=named)


def _find(journal: Journal, name: str, run: str | None) -> tuple[RunRecord, str | None]:
    """The run that has the task of that name; or the run of that name, and None."""
    try:
        return journal.find_task(name, run)[0], name
    except SuperviseError as error:
        try:
            return journal.find_run(name.removeprefix("supervise/")), None
        except SuperviseError:
            raise SuperviseError(error.message.replace("no task", "no task or run"), error.hint) from None


def _checked(flag: str, texts: list[str] | None) -> list[str]:
    try:
        return [text for text in texts or () if Pattern.parse(text)]
    except BadValue as error:
        raise InvalidInput([error.at(flag)]) from None
