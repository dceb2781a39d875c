"""The rules of one `ownership.yaml`: its keys, and how its owners relate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import msgspec

from boundary.closure import reachable
from boundary.durations import Duration
from boundary.overlaps import KeyIndex, marks, probes
from boundary.patterns import Pattern
from boundary.territory import OWNERSHIP_FILE as OWNERSHIP_FILE
from boundary.territory import TASKS_FILE as TASKS_FILE
from boundary.territory import Territory


class Owner(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[Pattern, ...] = ()
    excepted: tuple[Pattern, ...] = msgspec.field(default=(), name="except")
    depends_on: tuple[str, ...] = ()


class NamedCheck(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `checks`. With neither `owner` nor `paths`, every file is its input."""

    run: str = ""
    owner: tuple[str, ...] = ()
    paths: tuple[Pattern, ...] = ()


class OwnershipSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The keys of `ownership.yaml`."""

    version: Literal[1] = 1
    owners: dict[str, Owner] = {}
    reserved: tuple[Pattern, ...] = ()
    merge: tuple[Pattern, ...] = ()
    discard: tuple[Pattern, ...] = ()
    regenerate: str | None = None
    setup: str | None = None
    check: str | None = None
    timeout: Duration | None = None
    lend: tuple[Pattern, ...] = ()
    checks: dict[str, NamedCheck] = {}
    check_jobs: int | Literal["auto"] = "auto"

    @property
    def check_commands(self) -> dict[str, str]:
        """The command of each of `checks`, by its name."""
        return {name: check.run for name, check in self.checks.items()}


@dataclass(frozen=True)
class Claim:
    owner: str
    pattern: Pattern


class Ownership(Territory):
    def __init__(self, spec: OwnershipSpec) -> None:
        self.spec = spec
        self.owners = spec.owners
        paths = {name: owner.paths for name, owner in spec.owners.items()}
        excepted = {name: owner.excepted for name, owner in spec.owners.items()}
        super().__init__(paths, excepted, spec.reserved, spec.discard, spec.merge)
        self._dependencies: dict[str, frozenset[str]] = {}

    def claims(self, path: str) -> list[Claim]:
        """Every owner's claim on `path` that no `except` withdraws, strongest first."""
        return [Claim(name, pattern) for pattern, name in self._standing(path)]

    def exceptions(self, path: str) -> dict[str, Pattern]:
        """The owners that claim `path` but withdraw the claim, each with the `except` that does."""
        return {
            name: excepted
            for _, name in self._claims.matching(path)
            for excepted in reversed(self.owners[name].excepted)
            if excepted.matches(path)
        }

    def dependencies(self, name: str) -> frozenset[str]:
        """The other owners that `name` depends on, directly or not."""
        if name not in self._dependencies:
            used = reachable([name], lambda user: self.owners[user].depends_on)
            self._dependencies[name] = frozenset(used - {name})
        return self._dependencies[name]

    @cached_property
    def _by_place(self) -> KeyIndex[Claim]:
        index = KeyIndex[Claim]()
        for claim in self._every_claim():
            index.add(claim, marks([claim.pattern]))
        return index

    def _every_claim(self) -> Iterator[Claim]:
        return (
            Claim(name, pattern) for name, paths in self.paths.items() for pattern in dict.fromkeys(paths)
        )

    def covered_by(self, pattern: Pattern) -> set[str]:
        """The owners of which `pattern` covers a whole entry of `paths`."""
        within = self._by_place.find(probes([pattern], above=False))
        return {claim.owner for claim in within if pattern.covers(claim.pattern)}

    def could_own(self, name: str, pattern: Pattern) -> bool:
        """Whether some match of `pattern` could belong to the owner. In doubt, yes."""
        owner = self.owners[name]
        if any(excepted.covers(pattern) for excepted in owner.excepted):
            return False
        floor = max(
            (
                claim.rank
                for claim, rival in self._claims.matching(pattern.anchor)
                if claim.covers(pattern) and not any(e.overlaps(pattern) for e in self.owners[rival].excepted)
            ),
            default=0,
        )
        return any(own.rank >= floor and own.overlaps(pattern) for own in owner.paths)

    def ties(self) -> Iterator[tuple[Claim, Claim]]:
        """Pairs of claims of equal rank that could meet on a path."""
        peers: dict[str, list[Claim]] = {}
        for claim in self._every_claim():
            peers.setdefault(claim.pattern.text[: claim.pattern.rank], []).append(claim)
        for group in (group for group in peers.values() if len(group) > 1):
            later = KeyIndex[Claim]()
            for claim in reversed(group):
                later.add(claim, marks([claim.pattern]))
            for a in group:
                later.remove(a, marks([a.pattern]))
                for b in later.find(probes([a.pattern])):
                    excepted = self.owners[a.owner].excepted + self.owners[b.owner].excepted
                    settled = any(e.covers(a.pattern) or e.covers(b.pattern) for e in excepted)
                    if a.owner != b.owner and not settled and a.pattern.overlaps(b.pattern):
                        yield a, b
