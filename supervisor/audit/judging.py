"""Which scope each change is judged by. Pure: the changes and the ownership are handed in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership
from boundary.patterns import Pattern
from boundary.verdict import Change, Scope, Violation, judge

CONFIG_FILES = (OWNERSHIP_FILE, TASKS_FILE)
#: The rules that `--allow-reserved` lifts.
SUPERVISORS_RULES = frozenset({"config", "reserved", "unowned"})


class Batch(NamedTuple):
    """Changes that were made together: a commit, or all that is not committed."""

    changes: Sequence[Change]
    commit: str | None = None
    subject: str = ""
    #: The scope in the commit's trailers.
    declared: Scope | None = None


class AuditViolation(NamedTuple):
    """A violation, with the commit or the uncommitted work in which it was found."""

    violation: Violation
    #: None if only the merge result has the change.
    batch: Batch | None


@dataclass(frozen=True)
class Judgement:
    findings: list[AuditViolation]
    #: The owner that was taken for changes without a scope, if there were any.
    inferred: str | None
    #: How many commits were judged by their trailers.
    declared: int
    paths: int


def judge_batches(
    batches: Sequence[Batch],
    merged: Sequence[Change],
    given: Scope | None,
    ownership: Ownership,
    allow_reserved: bool,
) -> Judgement:
    """Judges each batch by its own scope, or by `given`, which overrides every trailer.

    `merged` is a range's merge result.
    """

    def violations(changes: Iterable[Change], scope: Scope) -> list[Violation]:
        found = judge(changes, scope, ownership, CONFIG_FILES).violations
        return [v for v in found if not (allow_reserved and v.rule in SUPERVISORS_RULES)]

    inferred = None
    if given is None:
        undeclared = (change for batch in batches if batch.declared is None for change in batch.changes)
        inferred = _busiest_owner(undeclared, ownership)
    fallback = Scope((inferred,) if inferred else ())
    scopes = [given or _without_reserved(batch.declared or fallback) for batch in batches]
    findings = [
        AuditViolation(violation, batch)
        for batch, scope in zip(batches, scopes, strict=True)
        for violation in violations(batch.changes, scope)
    ]
    # The rest of the merge result, such as a file that the base has moved, could be any commit's doing.
    judged = {change.path for batch in batches for change in batch.changes}
    rest = [change for change in merged if change.path not in judged]
    findings += [AuditViolation(violation, None) for violation in violations(rest, given or _union(scopes))]
    declared = 0 if given else sum(batch.declared is not None for batch in batches)
    return Judgement(findings, inferred, declared, len(judged) + len(rest))


def _busiest_owner(changes: Iterable[Change], ownership: Ownership) -> str | None:
    """The owner with the most changed paths; of equals, the first by name."""
    distinct = {change.path: change for change in changes}.values()
    outside = judge(distinct, Scope(), ownership, CONFIG_FILES).violations
    counts = Counter(violation.owner for violation in outside if violation.owner)
    return min(counts, key=lambda owner: (-counts[owner], owner), default=None)


def _without_reserved(scope: Scope) -> Scope:
    """A trailer's scope, less its right to reserved paths.

    Anyone can write a trailer, so neither `exclusive` nor `allow` opens a reserved path.
    """
    return Scope(scope.owners, (Pattern.parse("."),) if scope.exclusive else (*scope.paths, *scope.allow))


def _union(scopes: Sequence[Scope]) -> Scope:
    return Scope(
        tuple({owner for scope in scopes for owner in scope.owners}),
        tuple({pattern for scope in scopes for pattern in scope.paths}),
    )
