"""Which scopes may not be worked on at the same time, and why."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from boundary.overlaps import KeyIndex, marks, probes
from boundary.ownership import Ownership
from boundary.patterns import Pattern
from boundary.verdict import Scope


class Clash(NamedTuple):
    why: str
    #: Whatever clashes with one task for this cause clashes with all that have ever had the same cause.
    cause: Hashable


class Footprint:
    """All that a scope takes up: its paths, its owners, and the owners that those depend on."""

    def __init__(self, scope: Scope, ownership: Ownership, dependencies: bool = True) -> None:
        self._scope = scope
        self._ownership = ownership
        # Merged paths are reconciled at landing, so any number of tasks may have them.
        self._paths = [
            path
            for path in (*scope.paths, *scope.allow)
            if not any(merged.covers(path) for merged in ownership.merge)
        ]
        # A path stands for an owner only if it covers it: a hundred files of one package can run together.
        self.owners = frozenset(scope.owners).union(*map(ownership.covered_by, self._paths))
        self.upstream = frozenset().union(*map(ownership.dependencies, self.owners if dependencies else ()))

    @classmethod
    def of_files(cls, paths: Iterable[str], ownership: Ownership) -> "Footprint":
        """What finished work takes up: the files that it changes, and no owner or dependency."""
        footprint = cls(Scope(paths=tuple(map(Pattern.for_path, paths))), ownership, dependencies=False)
        footprint.owners = frozenset()
        return footprint

    def marks(self, alone: bool) -> Iterator[Hashable]:
        """The keys to file this under, so that the probes of all that it could clash with find it."""
        yield from ("any", "alone") if alone or self._scope.exclusive else ("any",)
        yield from (("has", name) for name in self.owners)
        yield from (("uses", name) for name in self.upstream)
        yield from marks(self._paths, "listed")
        yield from marks(self._owned(), "owned")

    def probes(self, alone: bool) -> Iterator[Hashable]:
        yield "any" if alone or self._scope.exclusive else "alone"
        yield from (("has", name) for name in self.owners | self.upstream)
        yield from (("uses", name) for name in self.owners)
        yield from probes((*self._paths, *self._owned()), "listed")
        yield from probes(self._paths, "owned")

    def foreseen_causes(self) -> Iterator[Hashable]:
        """The causes that `clash` gives if another has one of the owners that this depends on."""
        return (("uses", name, False) for name in self.upstream)

    def _owned(self) -> Iterator[Pattern]:
        return (path for name in self._scope.owners for path in self._ownership.paths[name])

    @cached_property
    def _index(self) -> KeyIndex[Pattern]:
        index = KeyIndex[Pattern]()
        for path in dict.fromkeys(self._paths):
            index.add(path, marks([path]))
        return index

    def follows(self, other: "Footprint") -> bool:
        """Whether this depends on the other, and not the other way round too."""
        return not self.upstream.isdisjoint(other.owners) and other.upstream.isdisjoint(self.owners)

    def clash(self, other: "Footprint") -> Clash | None:
        if self._scope.exclusive or other._scope.exclusive:
            return Clash("an exclusive task runs alone", ("exclusive", self._scope.exclusive))
        if shared := self.owners & other.owners:
            return Clash(f"both have {min(shared)}", ("has", min(shared)))
        for user, used in ((self, other), (other, self)):
            if names := user.upstream & used.owners:
                name = min(names)
                dependant = min(own for own in user.owners if name in self._ownership.dependencies(own))
                return Clash(f"{dependant} depends on {name}", ("uses", name, used is self))
            for path in user._paths:
                for name in used._scope.owners:
                    if self._ownership.could_own(name, path):
                        return Clash(f"both may change {path}", ("owns", name, used is self))
                near = used._index.find(probes([path])) if len(used._paths) > 8 else used._paths
                for rival in filter(path.overlaps, near):
                    wider, side = (path, user) if path.rank <= rival.rank else (rival, used)
                    return Clash(f"both may change {path}", ("lists", wider, side is self))
        return None
