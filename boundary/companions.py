"""Fits a proposal to the history: the tests, docs and examples that change along with an owner's code.

Only changes to the code of one to three owners count, and a rule needs three such changes. A folder of tests
goes to the owner with whose code over half of its changes come. No source or manifest goes under `merge`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields
from typing import Literal, NamedTuple

from msgspec.structs import replace

from boundary.drift import Scanner, owner_uses
from boundary.filekinds import is_code, is_code_or_manifest, is_manifest, is_prose
from boundary.folders import DATA_DIRECTORIES, names_tests
from boundary.graph import Graph
from boundary.history import PastChange
from boundary.ownership import Ownership, OwnershipSpec
from boundary.patterns import Pattern, lineage
from boundary.proposal import Proposal, settle_ties
from boundary.rootfiles import is_configuration
from boundary.tree import Tree, below, parent
from boundary.units import is_test

#: Fewer changes than this may be chance.
_FEWEST_CHANGES = 3
#: A change to more owners than this is a sweep, and says nothing of what belongs together.
_MOST_OWNERS = 3
_DOCS = re.compile(r"docs?|documentation|guides?|book|site|website")
_EXAMPLES = re.compile(r"examples?|samples?|demos?")

Kind = Literal["tests", "docs", "examples"]


class Companion(NamedTuple):
    """A folder of tests, docs or examples, or the README at the root."""

    path: str
    kind: Kind
    #: Whether it is a package, or has some inside.
    holds_packages: bool


class _Companions:
    """Finds the companion that a path lies in: at the root, at the top of a package, or around packages.

    Deeper in a package, `test` or `doc` may well name a part of its source.
    """

    def __init__(self, tree: Tree, graph: Graph) -> None:
        self._tree = tree
        self._packages = {"", *(package.path for package in graph.packages)}
        self._holders = {above for package in self._packages for above in lineage(package)}
        self._known: dict[str, Companion | None] = {"": None}

    def around(self, path: str) -> Companion | None:
        if path not in self._known:
            self._known[path] = self.around(parent(path)) or self._at(path)
        return self._known[path]

    def _at(self, path: str) -> Companion | None:
        directory, _, name = path.rpartition("/")
        holds_packages = path in self._holders
        if directory not in self._packages and not holds_packages:
            return None
        if not self._tree.has_directory(path):
            is_readme = path.startswith("README") and not directory and path in self._tree
            return Companion(path, "docs", False) if is_readme and not is_code_or_manifest(path) else None
        kind = self._kind(path, name)
        if not kind or (directory and not holds_packages and self._has_all_code(path)):
            return None
        return Companion(path, kind, holds_packages)

    def _kind(self, path: str, name: str) -> Kind | None:
        if _DOCS.fullmatch(name):
            return "docs"
        if _EXAMPLES.fullmatch(name):
            return "examples"
        surely = names_tests(name)
        if surely or (surely is None and any(is_test(path, file) for file in below(self._tree.paths, path))):
            return "tests"
        return None

    def _has_all_code(self, path: str) -> bool:
        """Whether a folder is its package's source despite its name, as `demo` is in a package `demo`."""
        package, name = parent(path), path.rpartition("/")[2]

        def is_other_source(file: str) -> bool:
            top = file[len(package) + 1 :].partition("/")[0]
            is_aside = (
                top == name or is_configuration(top) or _DOCS.fullmatch(top) or _EXAMPLES.fullmatch(top)
            )
            return is_code(file) and not is_aside and not is_test(package, file)

        return not any(map(is_other_source, below(self._tree.paths, package)))


class _Visit(NamedTuple):
    """One change's files in a companion, and the owners whose own code it changed."""

    files: list[str]
    owners: set[str]


def _visits(
    changes: Sequence[PastChange], ownership: Ownership, tree: Tree, graph: Graph
) -> dict[Companion, list[_Visit]]:
    companions = _Companions(tree, graph)
    visits: dict[Companion, list[_Visit]] = {}
    for change in changes:
        inside: dict[Companion, list[str]] = {}
        owners = set()
        for path in change.files:
            if path in ownership.reserved or path in ownership.discard or path in ownership.merge:
                continue
            if companion := companions.around(path):
                inside.setdefault(companion, []).append(path)
            elif not is_prose(path) and (owner := ownership.owner_of(path)):
                owners.add(owner)
        if 0 < len(owners) <= _MOST_OWNERS:
            for companion, files in inside.items():
                visits.setdefault(companion, []).append(_Visit(files, owners))
    return dict(sorted(visits.items(), key=lambda item: (item[0].path.count("/"), item[0].path)))


def give_tests(
    proposal: Proposal, tree: Tree, graph: Graph, changes: Sequence[PastChange], scan: Scanner
) -> Proposal:
    """The proposal, with each separate folder of tests given to the owner that it mostly changes with.

    Packages in such a folder lose their own owners.
    """
    ownership = Ownership(proposal.spec)
    owners, owner_at = dict(proposal.spec.owners), dict(proposal.owner_at)
    for folder, visits in _visits(changes, ownership, tree, graph).items():
        if folder.kind != "tests" or (parent(folder.path) and not folder.holds_packages):
            continue
        name, times = Counter(owner for visit in visits for owner in sorted(visit.owners)).most_common(1)[0]
        pattern = Pattern.for_path(folder.path)
        if times < _FEWEST_CHANGES or times * 2 <= len(visits) or not pattern.is_literal:
            continue
        host = next((above for above in lineage(parent(folder.path)) if above and above in owner_at), None)
        if host and owner_at[host] != name:  # they are that package's own tests
            continue
        packages = {package for package in owner_at if pattern.matches(package)}
        users = {
            owner_at.get(e.source) for e in graph.edges if e.target in packages and e.source not in packages
        }
        is_library = bool(users - {name, None, owner_at.get("")})
        if is_library or (not packages and ownership.owner_of(folder.path) == name):
            continue
        for package in packages:
            owners.pop(owner_at[package], None)
            owner_at[package] = name
        owners[name] = replace(owners[name], paths=(*owners[name].paths, pattern))
    if owners == proposal.spec.owners:
        return proposal
    settle_ties(owners)
    # By the rule that `plan --check` applies, so that the file is in step as soon as it is written.
    uses: dict[str, set[str]] = {name: set() for name in owners}
    for user, used, _ in owner_uses(Ownership(OwnershipSpec(owners=owners)), tree, graph, scan):
        uses[user].add(used)
    owners = {name: replace(owner, depends_on=tuple(sorted(uses[name]))) for name, owner in owners.items()}
    return replace_fields(proposal, spec=replace(proposal.spec, owners=owners), owner_at=owner_at)


def merge_companions(proposal: Proposal, tree: Tree, graph: Graph, changes: Sequence[PastChange]) -> Proposal:
    """The proposal, with the tests, docs and examples that other owners' changes need under `merge`."""
    ownership = Ownership(proposal.spec)
    merge = list(proposal.spec.merge)
    for companion, visits in _visits(changes, ownership, tree, graph).items():
        for pattern in _mergeable(companion, visits, tree):
            foreign = [
                owners
                for files, owners in visits
                if any(pattern.matches(file) and ownership.owner_of(file) not in owners for file in files)
            ]
            # A package's own tests stay its own, if just one neighbour reaches into them.
            fewest_owners = 2 if companion.kind == "tests" and parent(companion.path) else 1
            if len(foreign) >= _FEWEST_CHANGES and len(set().union(*foreign)) >= fewest_owners:
                merge.append(pattern)
    # Only the few that were added can cover another.
    added = merge[len(proposal.spec.merge) :]
    needed = tuple(p for p in merge if not any(other != p and other.covers(p) for other in added))
    return replace_fields(proposal, spec=replace(proposal.spec, merge=needed))


def _mergeable(companion: Companion, visits: list[_Visit], tree: Tree) -> Iterator[Pattern]:
    """All of the companion, or only its prose if it may hold a package's source."""
    whole = Pattern.for_path(companion.path)
    files = below(tree.paths, companion.path)
    # A manifest among fixtures describes no package.
    has_manifest = any(is_manifest(file) and DATA_DIRECTORIES.isdisjoint(file.split("/")) for file in files)
    if companion.holds_packages or has_manifest or (companion.kind == "docs" and any(map(is_code, files))):
        suffixes = {file.rpartition(".")[2] for visit in visits for file in visit.files if is_prose(file)}
        yield from (Pattern((*whole.segments, "**", f"*.{suffix}")) for suffix in sorted(suffixes))
    else:
        yield whole
