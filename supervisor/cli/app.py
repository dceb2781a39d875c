"""Picks a command, and hands it to Typer."""

import gc
import importlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from supervisor.cli.render.output import say
from supervisor.cli.running import as_command, enter

#: Each is a module of `commands` whose `command` is a function, or a `Typer` with subcommands.
COMMANDS = (
    "add",
    "status",
    "wait",
    "show",
    "send",
    "stop",
    "retry",
    "open",
    "ask",
    "review",
    "land",
    "plan",
    "draft",
    "run",
    "audit",
    "ui",
    "report",
    "compare",
    "who",
    "mcp",
    "hook",
    "doctor",
    "clean",
    "schema",
    "completion",
)

#: Set by the scripts that `supervise completion` prints.
COMPLETION_VARIABLE = "_SUPERVISE_COMPLETE"


def _version(context: typer.Context, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        from importlib.metadata import version

        say(f"supervise {version('git-supervise')}")
        raise typer.Exit


def _options(
    directory: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Work as if started in DIR.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run several coding agents in one git repository without wrecking it."""
    enter(directory)


class _InOrder(TyperGroup):
    """Typer would list the commands that have subcommands last."""

    def list_commands(self, ctx: object) -> list[str]:
        return [name for name in COMMANDS if name in self.commands]


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_InOrder,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in names:
        command = importlib.import_module(f"supervisor.cli.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _needed(arguments: list[str]) -> tuple[str, ...]:
    """Start-up counts, so only the command that was asked for is imported."""
    while arguments[:1] == ["-C"]:
        arguments = arguments[2:]
    if arguments[:1] == ["--version"]:
        return ()
    return (arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS


def _completing() -> list[str]:
    """Turns completion on, and gives the words typed so far."""
    # Typer does this only along with its own options, which edit the user's shell profile.
    from typer._completion_classes import completion_init

    completion_init()
    return (os.environ.get("_TYPER_COMPLETE_ARGS") or os.environ.get("COMP_WORDS", "")).split()[1:]


def run() -> None:
    with as_command():
        # Modules live as long as the process, so collecting them, now or at exit, is wasted time.
        gc.disable()
        app = build_app(_needed(_completing() if COMPLETION_VARIABLE in os.environ else sys.argv[1:]))
        gc.freeze()
        gc.enable()
        app(prog_name="supervise", complete_var=COMPLETION_VARIABLE)
