"""The `owner` and `paths` that make all that a package's check reads its input."""

from collections.abc import Collection, Iterator

from boundary.checks.parts import Part
from boundary.checks.reach import EVERYTHING, Reach
from boundary.drift import Scanner
from boundary.graph import Graph
from boundary.manifests.protocol import Group
from boundary.manifests.shell import mentions
from boundary.ownership import NamedCheck, Ownership
from boundary.patterns import Pattern
from boundary.tree import Tree


class Inputs:
    """`unknown` are the owners with unknown edges."""

    def __init__(
        self, tree: Tree, graph: Graph, ownership: Ownership, unknown: Collection[str], scan: Scanner
    ) -> None:
        self._graph, self._ownership, self._unknown = graph, ownership, unknown
        self._reach = reach = Reach(tree, graph, ownership, scan)
        self._owners = {
            unit: {name for file in files if self._is_plain(file) and (name := ownership.owner_of(file))}
            for unit, files in reach.files.items()
        }
        self._scripted = {
            it.path
            for it in graph.packages
            if it.path and it.ecosystem == "npm" and mentions(tree, it.manifest or "", b'"scripts"')
        }
        self._reached: dict[Part, set[str]] = {}

    def _is_plain(self, file: str) -> bool:
        """The others are inputs of every check."""
        return file not in self._ownership.reserved and file not in self._ownership.discard

    def _units(self, part: Part) -> set[str]:
        if part not in self._reached:
            self._reached[part] = self._reach.of(part.package, part.uses)
        return self._reached[part]

    def _needed(self, part: Part) -> set[str]:
        return {name for unit in self._units(part) for name in self._owners.get(unit, ())}

    def doubts(self, group: Group, part: Part) -> Iterator[str]:
        if not part.package:
            return  # every file is an input of the root's check
        units = self._units(part)
        for name in sorted(self._needed(part).intersection(self._unknown)):
            yield f"the edges of {name} are unknown"
        for package in sorted(units.intersection(self._graph.unknown)):
            yield f"the edges of {package or 'the root'} are unknown"
        for package in sorted(units & part.unbuilt):
            yield f"{part.package} may need the build of {package}, which it does not declare"
        # The other toolchains build what they use, but a script's output has to be there already.
        for package in sorted((units & self._scripted).difference(group.members)):
            yield f"{part.package} may need what a script of {package} builds"

    def is_used_from_outside(self, group: Group) -> bool:
        members = set(group.members)
        others = (it.path for it in self._graph.packages if it.path and it.path not in members)
        by_root = (edge.target for edge in self._graph.edges if not edge.source and "" not in members)
        return not members.isdisjoint(by_root) or any(
            not members.isdisjoint(self._reach.of(path, ())) for path in others
        )

    def check(self, part: Part, shared: Collection[Pattern]) -> NamedCheck:
        own = self._ownership.owner_of(part.package)
        # The root's tests may be anywhere.
        if not part.package or not own or EVERYTHING in self._units(part):
            return NamedCheck(part.run)
        owners, covered = [own], self._covered([own])
        # Those with the most dependencies first, since they may bring the others.
        for name in sorted(self._needed(part), key=lambda it: (-len(self._ownership.dependencies(it)), it)):
            if name not in covered:
                owners.append(name)
                covered |= self._covered([name])
        return NamedCheck(part.run, tuple(owners), tuple(shared))

    def _covered(self, owners: Collection[str]) -> set[str]:
        return {name for owner in owners for name in (owner, *self._ownership.dependencies(owner))}

    def with_loose_files(
        self, checks: dict[str, NamedCheck], others: Collection[NamedCheck] = ()
    ) -> dict[str, NamedCheck]:
        """The checks, each naming the files outside the packages that one of them or of `others` names.

        Any check may open such a file, a shared fixture say, and once named it is no longer an input of all.
        """
        named = self._covered([name for check in (*checks.values(), *others) for name in check.owner])
        places: dict[Pattern, str] = {}
        for file in self._reach.loose:
            if not named.isdisjoint(self._owners[file]):
                claim = self._ownership.claims(file)[0]
                places[claim.pattern] = claim.owner
        # As a path, the root would be everything.
        root = places.pop(Pattern(()), None)
        widened = dict(checks)
        for name, check in checks.items():
            if owners := check.owner:
                if root and root not in self._covered(owners):
                    owners += (root,)
                covered = self._covered(owners)
                paths = (place for place, owner in places.items() if owner not in covered)
                widened[name] = NamedCheck(check.run, owners, (*check.paths, *paths))
        return widened

    def spares_some(self, check: NamedCheck) -> bool:
        """Whether a change to some package leaves the check alone."""
        covered = self._covered(check.owner)
        return bool(check.owner) and any(not self._owners[it] <= covered for it in self._reach.packages)
