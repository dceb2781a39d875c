"""Makes the plan, and prints, writes or checks it."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from boundary.discovery import Package
from boundary.ownership import OWNERSHIP_FILE, Owner, Ownership
from supervisor.cli.planning.start import SHAPES, Options
from supervisor.cli.render.output import print_large_json, say, warn
from supervisor.errors import SuperviseError
from supervisor.git.listing import Listing
from supervisor.git.repository import Repository
from supervisor.planning.plan import Plan, make_plan

if TYPE_CHECKING:
    from boundary.backtest import Backtest
    from supervisor.planning.candidates import Candidate

_MAX_WARNINGS = 3
_MAX_CANDIDATES = 5
_MAX_CODEOWNERS_WARNINGS = 10


class _Edge(msgspec.Struct, rename={"source": "from"}):
    """An edge in the JSON. There are many, and this is quicker to make and to write than a dict."""

    source: str
    to: str
    kind: str
    evidence: str


def answer(repo: Repository, listing: Listing, options: Options) -> int:
    """Returns the exit code."""
    write, check, as_json, no_imports, codeowners, split, graph = options
    # The proposal's names and waves would mislead beside a file that the user has edited.
    updating = write and os.path.lexists(repo.root / OWNERSHIP_FILE)
    advising = not no_imports and (as_json or not (graph or check or updating))
    directories = [_directory(repo, path) for path in split]
    plan = make_plan(repo, not no_imports, directories, codeowners, advising, listing)
    candidates = _candidates(plan) if advising else None
    # Each of these is imported only when asked for.
    if graph:
        from supervisor.cli.render.plan_graph import render

        for line in render(plan, SHAPES[graph]):
            say(line)
    elif not as_json and not check and not updating:
        from supervisor.cli.render.plan_text import show_plan

        show_plan(plan, candidates or [])
        say()
    if not as_json:
        _warn(plan)
    drift, stream = [], sys.stderr if as_json or graph else sys.stdout
    if write or check:
        from supervisor.cli.planning.file import check_file, write_file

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
        print_large_json(_document(plan, candidates) | ({"drift": drift} if check else {}))
    return 1 if drift else 0


def _directory(repo: Repository, path: Path) -> str:
    """From the current directory, or else from the root, as the plan prints its paths."""
    found = repo.relative(path if path.exists() else repo.root / path)
    if found is None:
        raise SuperviseError(f"{path} lies outside the repository", "give --split a directory inside it")
    return "" if found == "." else found


def _candidates(plan: Plan) -> "list[Candidate]":
    from supervisor.planning.candidates import suggest

    found = suggest(plan.changes, Ownership(plan.proposal.spec))
    return [candidate for candidate in found if candidate.path in plan.tree][:_MAX_CANDIDATES]


def _warn(plan: Plan) -> None:
    warnings, limit = plan.warnings, _MAX_CODEOWNERS_WARNINGS if plan.codeowners else _MAX_WARNINGS
    for warning in warnings[:limit]:
        warn(str(warning))
    if len(warnings) > limit:
        warn(f"and {len(warnings) - limit:,} more, which --json lists")


def _history(backtest: "Backtest", of_file: bool) -> dict[str, object]:
    return {
        "of": "file" if of_file else "proposal",
        "changes": backtest.changes,
        "fit": round(backtest.fit, 2),
        "speedup": {"wait": round(backtest.speedup_waiting, 2), "merge": round(backtest.speedup_merging, 2)},
        "strays": [{"path": path, "changes": number} for path, number in backtest.strays],
        "unread": backtest.unread,
    }


def _package(plan: Plan, package: Package) -> dict[str, object]:
    path, owner = package.path, plan.proposal.owner_at.get(package.path)
    entry: dict[str, object] = {
        "path": path or ".",
        "name": package.name,
        "ecosystem": package.ecosystem,
        "owner": owner,
    }
    if path in plan.graph.unknown:
        entry["unread"] = plan.graph.unknown[path]
    return entry


def _owner(plan: Plan, name: str, owner: Owner) -> dict[str, object]:
    entry: dict[str, object] = {
        "paths": [pattern.text for pattern in owner.paths],
        "depends_on": owner.depends_on,
    }
    if owner.excepted:
        entry["except"] = [pattern.text for pattern in owner.excepted]
    if plan.codeowners:
        entry["codeowners"] = plan.codeowners.handles[name]
    return entry


def _document(plan: Plan, candidates: "list[Candidate] | None") -> dict[str, object]:
    graph, spec = plan.graph, plan.proposal.spec
    packages = {package.path for package in graph.packages}
    return {
        "version": 1,
        "packages": [_package(plan, package) for package in graph.packages],
        "edges": [
            _Edge(source or ".", target or ".", kind, f"{file}:{line}")
            for source, target, kind, file, line in graph.edges
            if kind != "import" or {source, target} <= packages  # a folder shows only in `depends_on`
        ],
        "artifacts": [artifact._asdict() for artifact in plan.artifacts],
        "owners": {name: _owner(plan, name, owner) for name, owner in spec.owners.items()},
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
