"""Who owns a path. Kept apart from the file's schema, which is too slow to import for each hook call."""

from collections.abc import Iterable, Mapping, Sequence

from boundary.patterns import Pattern, PatternIndex, PatternSet

OWNERSHIP_FILE = "ownership.yaml"
TASKS_FILE = "tasks.yaml"


class Territory:
    """The part of an ownership that a verdict needs. `paths` and `excepted` list every owner."""

    def __init__(
        self,
        paths: Mapping[str, Sequence[Pattern]],
        excepted: Mapping[str, Sequence[Pattern]],
        reserved: Iterable[Pattern],
        discard: Iterable[Pattern],
        merge: Iterable[Pattern] = (),
    ) -> None:
        self.paths = paths
        self.reserved = PatternSet(reserved)
        self.discard = PatternSet(discard)
        self.merge = PatternSet(merge)
        self._excepted = excepted
        self._claims = PatternIndex((p, name) for name, owned in paths.items() for p in owned)

    def owner_of(self, path: str) -> str | None:
        """The owner with the longest literal prefix; None if there is none, or a tie."""
        claims = self._claims.matching(path)
        if len(claims) == 1 and not self._excepted[claims[0][1]]:
            return claims[0][1]
        claims = self._standing(path)
        if not claims:
            return None
        best, owner = claims[0]
        for pattern, name in claims:
            if name != owner and pattern.rank == best.rank:
                return None
        return owner

    def _standing(self, path: str) -> list[tuple[Pattern, str]]:
        return [
            claim
            for claim in self._claims.matching(path)
            if not (excepted := self._excepted[claim[1]]) or not any(p.matches(path) for p in excepted)
        ]
