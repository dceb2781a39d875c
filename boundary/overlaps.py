"""Finding the few patterns that could overlap a given one, without comparing it with all.

A thing is filed under its marks and looked for under another's probes. Two patterns overlap only
if a probe of one is a mark of the other. The converse does not hold, so callers check what they find.
"""

import heapq
from collections.abc import Hashable, Iterable, Iterator
from itertools import count, groupby
from typing import Generic, TypeVar

from boundary.patterns import Pattern, lineage

T = TypeVar("T")

_ANY_EXTENSION = "*"


def marks(patterns: Iterable[Pattern], kind: str = "") -> Iterator[Hashable]:
    """The keys to file patterns under. Only probes of the same `kind` find them."""
    for pattern in patterns:
        for extension in (pattern.extension, _ANY_EXTENSION):
            yield kind, "at", pattern.anchor, extension
            yield from ((kind, "within", above, extension) for above in lineage(pattern.anchor))


def probes(patterns: Iterable[Pattern], kind: str = "", above: bool = True) -> Iterator[Hashable]:
    """The keys to look under, for patterns anchored within these and, if wanted, above them."""
    for pattern in patterns:
        for extension in (pattern.extension, "") if pattern.extension else (_ANY_EXTENSION,):
            yield kind, "within", pattern.anchor, extension
            if above:
                yield from ((kind, "at", path, extension) for path in lineage(pattern.anchor))


class KeyIndex(Generic[T]):
    """Distinct values, each filed under any number of keys."""

    def __init__(self) -> None:
        self._filed: dict[Hashable, dict[int, T]] = {}
        self._serials = count()
        #: For each value, a number that grows with each one added.
        self.serial: dict[T, int] = {}

    def add(self, value: T, keys: Iterable[Hashable]) -> None:
        serial = self.serial[value] = next(self._serials)
        for key in keys:
            self._filed.setdefault(key, {})[serial] = value

    def remove(self, value: T, keys: Iterable[Hashable]) -> None:
        serial = self.serial.pop(value)
        for key in set(keys):
            del self._filed[key][serial]
            if not self._filed[key]:
                del self._filed[key]

    def find(self, keys: Iterable[Hashable]) -> Iterator[T]:
        """The values under any of the keys, newest first. Only those that are read cost time."""
        found = [reversed(self._filed[key].items()) for key in self._filed.keys() & keys]
        return (value for (_, value), _ in groupby(heapq.merge(*found, reverse=True)))
