"""A path's owner, and why."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership
from boundary.patterns import PatternSet
from boundary.verdict import Change, Scope, judge
from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.policy import require_ownership

Kind = Literal["owned", "unowned", "reserved", "config", "discard", "merge"]


class Whose(NamedTuple):
    path: str
    kind: Kind
    owner: str | None
    reasons: list[str]


class Who(NamedTuple):
    paths: list[Whose]
    #: False if the owners are those that `plan` proposes.
    from_file: bool

    def document(self) -> dict[str, Any]:
        return {"version": 1, "from_file": self.from_file, "paths": [it._asdict() for it in self.paths]}


def who(repo: Repository, paths: Sequence[str]) -> Who:
    inside = [_inside(repo, path) for path in paths]
    ownership, from_file = require_ownership(repo)
    return Who([Whose(path or ".", *_explain(path, ownership)) for path in inside], from_file)


def _inside(repo: Repository, path: str) -> str:
    relative = repo.relative(Path(path))
    if relative is None:
        hint = "give a path from the current directory, or an absolute one"
        raise SuperviseError(f"{path} lies outside the repository at {repo.root}", hint)
    return "" if relative == "." else relative


def _explain(path: str, ownership: Ownership) -> tuple[Kind, str | None, list[str]]:
    if path.partition("/")[0] == ".git":
        return "config", None, ["git's own files; no task may change them"]
    # The verdict on a task with no scope at all says which rule comes first.
    verdict = judge([Change(path, "modified")], Scope(), ownership, (OWNERSHIP_FILE, TASKS_FILE))
    if verdict.discarded:
        return (
            "discard",
            None,
            [f"{_listed(path, ownership.discard)} under discard: an agent's change is dropped"],
        )
    if not verdict.violations:
        return "merge", None, [f"{_listed(path, ownership.merge)} under merge: any task may change it"]
    _, _, owner, rule = verdict.violations[0]
    if rule == "config":
        return "config", None, ["its own configuration; no task may change it"]
    if rule == "reserved":
        reason = f"{_listed(path, ownership.reserved)} under reserved: only an exclusive task may change it"
        return "reserved", None, [reason]
    withdrawn = [
        f"{name} leaves it out with except '{excepted}'"
        for name, excepted in ownership.exceptions(path).items()
    ]
    if owner is None:
        return (
            "unowned",
            None,
            [
                *withdrawn,
                "only a task that lists it under paths, or an exclusive one, may change it",
            ],
        )
    best, *others = ownership.claims(path)
    reason = f"matches '{best.pattern}'"
    if rivals := [f"'{claim.pattern}' of {claim.owner}" for claim in others if claim.owner != owner]:
        reason += f", a longer prefix than {abridged(rivals, 3)}"
    return "owned", owner, [reason, *withdrawn]


def _listed(path: str, patterns: PatternSet) -> str:
    return f"matches '{next(pattern for pattern in patterns if pattern.matches(path))}'"
