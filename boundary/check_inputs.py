"""Which named checks a changed file bears on, and which owners."""

from collections.abc import Iterable

from boundary.closure import reachable
from boundary.ownership import Ownership
from boundary.patterns import PatternIndex


class CheckInputs:
    """The inputs of an ownership's named checks."""

    def __init__(self, ownership: Ownership) -> None:
        self._ownership, checks = ownership, ownership.spec.checks
        self._all = frozenset(checks)
        self._unbounded = frozenset(name for name, it in checks.items() if not (it.owner or it.paths))
        self._by_pattern = PatternIndex((path, name) for name, it in checks.items() for path in it.paths)
        self._by_owner: dict[str | None, set[str]] = {}
        for name, check in checks.items():
            for owner in check.owner:
                for used in (owner, *ownership.dependencies(owner)):
                    self._by_owner.setdefault(used, set()).add(name)

    def checks_of(self, path: str) -> frozenset[str]:
        """The checks that have `path` as an input. Nothing says who reads a file that none names."""
        ownership = self._ownership
        if path in ownership.reserved or path in ownership.discard:
            return self._all
        naming = self._naming(path)
        return self._unbounded | naming if naming else self._all

    def is_named(self, path: str) -> bool:
        """Whether some check says that it reads this path, or all paths."""
        return bool(self._unbounded or self._naming(path))

    def by_owner(self, path: str) -> set[str]:
        """The checks that read it for its owner's sake."""
        return self._by_owner.get(self._ownership.owner_of(path), set())

    def _naming(self, path: str) -> set[str]:
        return {name for _, name in self._by_pattern.matching(path)} | self.by_owner(path)


def affected_owners(ownership: Ownership, paths: Iterable[str]) -> list[str]:
    """The owners of these paths, and all that depend on one of them, directly or not."""
    found = {owner for path in paths if (owner := ownership.owner_of(path))}
    users: dict[str, list[str]] = {}
    for name, spec in ownership.owners.items():
        for used in spec.depends_on:
            users.setdefault(used, []).append(name)
    return sorted(reachable(found, lambda name: users.get(name, ())))
