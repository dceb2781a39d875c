"""Options that several commands share."""

import sys
from typing import Annotated, Literal, cast, get_args

import typer

from boundary.problems import BadValue, suggest
from supervisor.config.spec import GatewayMode, Overlap
from supervisor.errors import SuperviseError

Isolation = Literal["auto", "overlay", "copy", "shared"]

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]
CheckOption = Annotated[
    str | None,
    typer.Option("--check", metavar="CMD", help="The whole-repo check, in place of ownership.yaml's."),
]
BranchOption = Annotated[
    str | None,
    typer.Option("--branch", metavar="NAME", help="Land there; {task} in NAME gives each task a branch."),
]
IsolationOption = Annotated[
    str | None,
    typer.Option("--isolation", metavar="|".join(get_args(Isolation)), help="The kind of workspace."),
]
GatewayOption = Annotated[
    str | None,
    typer.Option("--gateway", metavar="|".join(get_args(GatewayMode)), help="What to do with model traffic."),
]
OverlapOption = Annotated[
    str | None,
    typer.Option(
        "--overlap", metavar="|".join(get_args(Overlap)), help="What tasks do whose scopes overlap."
    ),
]
AllowOption = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="PATH", help="Add this path to its scope, even if reserved."),
]
AgentOption = Annotated[
    str | None,
    typer.Option(
        "--agent", metavar="NAME", help="Else `git config supervise.agent`, or the only preset on PATH."
    ),
]
RunOption = Annotated[
    str | None, typer.Option("--run", metavar="RUN", help="Look for the task in this run, not the newest.")
]


def parse_isolation(text: str | None) -> Isolation | None:
    return cast(Isolation | None, _choice("--isolation", text, get_args(Isolation)))


def parse_gateway(text: str | None) -> GatewayMode | None:
    return cast(GatewayMode | None, _choice("--gateway", text, get_args(GatewayMode)))


def parse_workers(text: str | None) -> str | None:
    from supervisor.config.addresses import parse_address  # few commands need it

    try:
        return text and parse_address(text)
    except BadValue as error:
        raise SuperviseError(f"--workers: {error.message}", error.hint) from None


def parse_overlap(text: str | None) -> Overlap | None:
    return cast(Overlap | None, _choice("--overlap", text, get_args(Overlap)))


def _choice(flag: str, text: str | None, choices: tuple[str, ...]) -> str | None:
    if text is not None and text not in choices:
        raise SuperviseError(f"{flag} cannot be '{text}'", suggest(text, choices))
    return text


def parse_jobs(text: str) -> int | Literal["auto"]:
    if text == "auto":
        return "auto"
    if not (text.isascii() and text.isdigit() and len(text) < 7 and int(text)):
        raise SuperviseError(f"--jobs cannot be '{text}'", "write 1 or more, or auto")
    return int(text)


def read_text(argument: str) -> str:
    """The argument itself, or for '-', standard input."""
    return sys.stdin.buffer.read().decode(errors="replace") if argument == "-" else argument
