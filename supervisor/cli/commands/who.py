"""`supervise who`: a path's owner, and why."""

from pathlib import Path
from typing import Annotated

import typer

from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership
from boundary.patterns import PatternSet
from boundary.verdict import Change, Scope, judge
from boundary.words import abridged
from supervisor.cli.render.output import say
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.policy import require_ownership


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="They need not exist yet.")],
) -> None:
    """Show who owns each path, and why."""
    repo = Repository.find()
    inside = [_inside(repo, path) for path in paths]
    ownership, from_file = require_ownership(repo)
    for path in inside:
        outcome, reasons = _explain(path, ownership)
        say(path or ".", "  ", (outcome, "bold"))
        for reason in reasons:
            say("    ", reason)
    if not from_file:
        say(
            (
                f"There is no {OWNERSHIP_FILE}, so this is what `supervise plan` proposes without history.",
                "dim",
            )
        )


def _inside(repo: Repository, path: str) -> str:
    relative = repo.relative(Path(path))
    if relative is None:
        hint = "give a path from the current directory, or an absolute one"
        raise SuperviseError(f"{path} lies outside the repository at {repo.root}", hint)
    return "" if relative == "." else relative


def _explain(path: str, ownership: Ownership) -> tuple[str, list[str]]:
    if path.partition("/")[0] == ".git":
        return "the supervisor's", ["git's own files; no task may change them"]
    # The verdict on a task with no scope at all says which rule comes first.
    verdict = judge([Change(path, "modified")], Scope(), ownership, (OWNERSHIP_FILE, TASKS_FILE))
    if verdict.discarded:
        return "discarded", [f"{_listed(path, ownership.discard)} under discard: a child's change is dropped"]
    if not verdict.violations:
        return "merged", [f"{_listed(path, ownership.merge)} under merge: any task may change it"]
    _, _, owner, rule = verdict.violations[0]
    if rule == "config":
        return "the supervisor's", ["its own configuration; no task may change it"]
    if rule == "reserved":
        reason = f"{_listed(path, ownership.reserved)} under reserved: only an exclusive task may change it"
        return "reserved for the supervisor", [reason]
    withdrawn = [
        f"{name} leaves it out with except '{excepted}'"
        for name, excepted in ownership.exceptions(path).items()
    ]
    if owner is None:
        return "has no owner", [
            *withdrawn,
            "only a task that lists it under paths, or an exclusive one, may change it",
        ]
    best, *others = ownership.claims(path)
    reason = f"matches '{best.pattern}'"
    if rivals := [f"'{claim.pattern}' of {claim.owner}" for claim in others if claim.owner != owner]:
        reason += f", a longer prefix than {abridged(rivals, 3)}"
    return f"owned by {owner}", [reason, *withdrawn]


def _listed(path: str, patterns: PatternSet) -> str:
    return f"matches '{next(pattern for pattern in patterns if pattern.matches(path))}'"
