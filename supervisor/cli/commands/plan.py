"""`supervise plan`: packages, owners and waves."""

from pathlib import Path
from typing import Annotated

import typer

from boundary.territory import OWNERSHIP_FILE
from supervisor.cli.planning.start import Options, plan


def command(
    write: Annotated[
        bool, typer.Option("--write", help=f"Save the proposal as {OWNERSHIP_FILE}, or add what that lacks.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", help=f"Exit 1 if {OWNERSHIP_FILE} has drifted.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole plan as JSON.")] = False,
    no_imports: Annotated[
        bool, typer.Option("--no-imports", help="Read manifests only: no imports, no history.")
    ] = False,
    split: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Propose owners inside this directory.")
    ] = None,
    codeowners: Annotated[
        bool, typer.Option("--codeowners", help="Take the owners from CODEOWNERS.")
    ] = False,
    graph: Annotated[str | None, typer.Option(metavar="mermaid|dot", help="Print the owners' graph.")] = None,
) -> None:
    """Propose owners, and estimate from the history how well work would run in parallel."""
    raise typer.Exit(plan(Options(write, check, as_json, no_imports, codeowners, split or (), graph)))
