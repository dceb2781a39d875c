"""`supervise who`"""

from typing import Annotated

import typer

from boundary.ownership import OWNERSHIP_FILE
from supervisor.cli.options import JsonOption
from supervisor.cli.render.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.planning.who import Kind, who

_WORDS: dict[Kind, str] = {
    "owned": "owned by {}",
    "unowned": "has no owner",
    "reserved": "reserved for the supervisor",
    "config": "the supervisor's",
    "discard": "discarded",
    "merge": "merged",
}


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="They need not exist yet.")],
    as_json: JsonOption = False,
) -> None:
    """Show who owns each path, and why."""
    found = who(Repository.find(), paths)
    if as_json:
        print_json(found.document())
        return
    for path, kind, owner, reasons in found.paths:
        say(path, "  ", (_WORDS[kind].format(owner), "bold"))
        for reason in reasons:
            say("    ", reason)
    if not found.from_file:
        say(
            (
                f"There is no {OWNERSHIP_FILE}, so this is what `supervise plan` proposes without history.",
                "dim",
            )
        )
