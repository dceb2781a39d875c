"""The verdict: one pure function from changes and a scope to violations."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from boundary.patterns import Pattern, PatternSet
from boundary.territory import OWNERSHIP_FILE, Territory

ChangeKind = Literal["added", "modified", "deleted"]
Rule = Literal["config", "protected", "reserved", "foreign", "unowned"]


class Change(NamedTuple):
    path: str
    change: ChangeKind


@dataclass(frozen=True)
class Scope:
    """What one task may change."""

    owners: tuple[str, ...] = ()
    paths: tuple[Pattern, ...] = ()
    protect: tuple[Pattern, ...] = ()
    exclusive: bool = False
    #: Like `paths`, but these may be reserved.
    allow: tuple[Pattern, ...] = ()

    def within(self, ownership: Territory) -> "Scope":
        """This scope without the owners that no longer exist."""
        owners = tuple(name for name in self.owners if name in ownership.paths)
        return replace(self, owners=owners)

    def patterns(self, ownership: Territory) -> list[Pattern]:
        if self.exclusive:
            return [Pattern.parse(".")]
        owned = [pattern for name in self.owners for pattern in ownership.paths[name]]
        return list(dict.fromkeys([*owned, *self.paths, *self.allow]))


class Violation(NamedTuple):
    path: str
    change: ChangeKind
    owner: str | None  # None: the path is the supervisor's
    rule: Rule


@dataclass
class Verdict:
    violations: list[Violation] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)


def judge(
    changes: Iterable[Change],
    scope: Scope,
    ownership: Territory,
    config_files: Iterable[str] = (OWNERSHIP_FILE,),
) -> Verdict:
    """Finds the changes that lie outside the scope. For each, the first rule that applies decides."""
    verdict = Verdict()
    config, owners = frozenset(config_files), frozenset(scope.owners)
    paths, protect, allow = map(PatternSet, (scope.paths, scope.protect, scope.allow))
    for path, change in changes:
        rule: Rule
        owner = None
        if path in config:
            rule = "config"
        elif scope.protect and path in protect:
            rule, owner = "protected", ownership.owner_of(path)
        elif scope.exclusive:
            continue
        elif path in ownership.discard:
            verdict.discarded.append(path)
            continue
        elif path in ownership.merge or (scope.allow and path in allow):
            continue
        elif path in ownership.reserved:
            rule = "reserved"
        elif (owner := ownership.owner_of(path)) in owners or (scope.paths and path in paths):
            continue
        else:
            rule = "unowned" if owner is None else "foreign"
        verdict.violations.append(Violation(path, change, owner, rule))
    return verdict


def explain(rule: Rule, owner: str | None) -> str:
    """Why a path was out of bounds, in a few words."""
    return {
        "config": "the supervisor's own configuration",
        "protected": "protected by the task",
        "reserved": "reserved for the supervisor",
        "foreign": f"owned by {owner}",
        "unowned": "has no owner",
    }[rule]
