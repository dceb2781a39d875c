"""`supervise plan`: packages, owners and waves."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from boundary.backtest import Backtest
from boundary.ownership import OWNERSHIP_FILE, Ownership
from supervisor.cli.render.output import print_json, say, warn
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.candidates import Candidate, suggest
from supervisor.planning.plan import Plan, make_plan

_MAX_WARNINGS = 3
_MAX_CANDIDATES = 5
_MAX_CODEOWNERS_WARNINGS = 10
_SHAPES: dict[str | None, Literal["mermaid", "dot"]] = {"mermaid": "mermaid", "dot": "dot"}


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
    gc.disable()  # all that is made here lives until the command ends
    for clash, message, hint in (
        (write and check, "--write and --check exclude each other", "keep one"),
        (codeowners and split, "--codeowners and --split exclude each other", "keep one"),
        (graph and (as_json or check), "--graph prints nothing else", "leave out --json and --check"),
        (graph is not None and graph not in _SHAPES, f"--graph cannot be '{graph}'", "write mermaid or dot"),
    ):
        if clash:
            raise SuperviseError(message, hint)
    repo = Repository.find()
    # The proposal's names and waves would mislead beside a file that the user has edited.
    updating = write and os.path.lexists(repo.root / OWNERSHIP_FILE)
    advising = not no_imports and (as_json or not (graph or check or updating))
    directories = [_directory(repo, path) for path in split or ()]
    plan = make_plan(repo, not no_imports, directories, codeowners, with_backtest=advising)
    candidates = _candidates(plan) if advising else None
    # Each of these is imported only when asked for, since start-up is much of a plan's time.
    if graph:
        from supervisor.cli.render.plan_graph import render

        for line in render(plan, _SHAPES[graph]):
            say(line)
    elif not as_json and not check and not updating:
        from supervisor.cli.render.plan_text import show_plan

        show_plan(plan, candidates or [])
        say()
    if not as_json:
        _warn(plan)
    drift, stream = [], sys.stderr if as_json or graph else sys.stdout
    if write or check:
        from supervisor.cli.commands.plan_file import check_file, write_file

        if write:
            write_file(repo, plan, stream)
        else:
            drift = check_file(repo, plan, not no_imports, stream)
    elif stream is sys.stdout and os.path.lexists(repo.root / OWNERSHIP_FILE):
        say(f"This is the proposal. Runs follow your {OWNERSHIP_FILE}; --check compares the two.")
    elif stream is sys.stdout:
        say("Save it by adding ", ("--write", "bold"), ". For every package and edge, add --json.")
        if plan.proposal.spec != plan.without_history:
            say("Until then, runs use the proposal without what the history adds to it.")
    if as_json:
        print_json(_document(plan, candidates) | ({"drift": drift} if check else {}))
    raise typer.Exit(1 if drift else 0)


def _directory(repo: Repository, path: Path) -> str:
    """From the current directory, or else from the root, as the plan prints its paths."""
    found = repo.relative(path if path.exists() else repo.root / path)
    if found is None:
        raise SuperviseError(f"{path} lies outside the repository", "give --split a directory inside it")
    return "" if found == "." else found


def _candidates(plan: Plan) -> list[Candidate]:
    found = suggest(plan.changes, Ownership(plan.proposal.spec))
    return [candidate for candidate in found if candidate.path in plan.tree][:_MAX_CANDIDATES]


def _warn(plan: Plan) -> None:
    warnings, limit = plan.warnings, _MAX_CODEOWNERS_WARNINGS if plan.codeowners else _MAX_WARNINGS
    for warning in warnings[:limit]:
        warn(str(warning))
    if len(warnings) > limit:
        warn(f"and {len(warnings) - limit:,} more, which --json lists")


def _history(backtest: Backtest, of_file: bool) -> dict[str, object]:
    return {
        "of": "file" if of_file else "proposal",
        "changes": backtest.changes,
        "fit": round(backtest.fit, 2),
        "speedup": {"wait": round(backtest.speedup_waiting, 2), "merge": round(backtest.speedup_merging, 2)},
        "strays": [{"path": path, "changes": number} for path, number in backtest.strays],
        "unread": backtest.unread,
    }


def _document(plan: Plan, candidates: list[Candidate] | None) -> dict[str, object]:
    graph, spec, owner_at = plan.graph, plan.proposal.spec, plan.proposal.owner_at
    return {
        "version": 1,
        "packages": [
            {"path": p.path or ".", "name": p.name, "ecosystem": p.ecosystem, "owner": owner_at.get(p.path)}
            | ({"unread": graph.unknown[p.path]} if p.path in graph.unknown else {})
            for p in graph.packages
        ],
        "edges": [
            {"from": source or ".", "to": target or ".", "kind": kind, "evidence": f"{file}:{line}"}
            for source, target, kind, file, line in graph.edges
        ],
        "artifacts": [artifact._asdict() for artifact in plan.artifacts],
        "owners": {
            name: {"paths": [pattern.text for pattern in owner.paths], "depends_on": owner.depends_on}
            | ({"except": [pattern.text for pattern in owner.excepted]} if owner.excepted else {})
            | ({"codeowners": plan.codeowners.handles[name]} if plan.codeowners else {})
            for name, owner in spec.owners.items()
        },
        "unknown_edges": list(plan.standing.unknown),
        "aside": plan.standing.aside,
        "reserved": [pattern.text for pattern in spec.reserved],
        "merge": [pattern.text for pattern in spec.merge],
        "discard": [pattern.text for pattern in spec.discard],
        "merge_candidates": candidates and [candidate._asdict() for candidate in candidates],
        "history": _history(plan.backtest, plan.tests_the_file) if plan.backtest else None,
        "waves": plan.waves.waves,
        "largest": plan.waves.largest,
        "warnings": [str(warning) for warning in plan.warnings],
    }
