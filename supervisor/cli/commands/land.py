"""`supervise land`"""

from functools import partial
from typing import Annotated

import typer

from boundary.patterns import Pattern, PatternSet
from boundary.problems import BadValue, InvalidInput
from supervisor.cli.options import (
    BranchOption,
    CheckOption,
    IsolationOption,
    JsonOption,
    RunOption,
    parse_isolation,
)
from supervisor.cli.render.output import print_json, say
from supervisor.cli.render.progress import follow
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation
from supervisor.run.manual import LandOptions, NothingToLand, land_saved


def command(
    name: Annotated[str, typer.Argument(metavar="TASK|RUN", help="Whose saved work to land.")],
    allow: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Let this path land, though it is out of scope.")
    ] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Leave this path out.")] = None,
    run: RunOption = None,
    check: CheckOption = None,
    branch: BranchOption = None,
    isolation: IsolationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply saved work to the current tip, then judge, check and land it."""
    repo = Repository.find()
    invocation = Invocation(isolation=parse_isolation(isolation), check=check, branch=branch)
    options = LandOptions(_patterns("--allow", allow), _patterns("--drop", drop), invocation, run)
    try:
        follow(repo.state_dir, as_json, partial(land_saved, repo, name, options))
    except NothingToLand as news:
        if as_json:
            print_json({"version": 1, "run": None, "tasks": [], "notes": [str(news)]})
        else:
            say(f"Nothing to land: {news}.")


def _patterns(flag: str, texts: list[str] | None) -> PatternSet:
    try:
        return PatternSet(map(Pattern.parse, texts or ()))
    except BadValue as error:
        raise InvalidInput([error.at(flag)]) from None
