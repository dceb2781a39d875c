"""How an `ownership.yaml` has fallen behind the repository, however its owners were renamed or redrawn."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from boundary.folders import holds_real_source, names_tests
from boundary.graph import Graph
from boundary.manifests import ECOSYSTEMS
from boundary.ownership import NamedCheck, Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.tree import Tree, below

#: Gives (file, line, target) for each import in the packages at some directories.
Scanner = Callable[[Collection[str]], Iterable[tuple[str, int, str]]]


@dataclass
class Drift:
    #: With their dependencies.
    owners: dict[str, Owner] = field(default_factory=dict)
    #: For an owner of the file and another that it uses: the place that shows it.
    dependencies: dict[tuple[str, str], str] = field(default_factory=dict)
    lock_files: list[Pattern] = field(default_factory=list)
    #: Patterns that match no file, after whose they are. They may be for files to come, so are only named.
    vacant: list[tuple[str, Pattern]] = field(default_factory=list)
    #: For an owner of the file: the `paths` and `except` that CODEOWNERS has gained.
    patterns: dict[str, Owner] = field(default_factory=dict)
    #: Where the file contradicts CODEOWNERS in a way that no addition mends.
    disputed: list[str] = field(default_factory=list)
    #: Packages that lie in a `merge` path. That may be meant, so it is no difference.
    open_packages: list[str] = field(default_factory=list)
    #: For the new owners, where the file checks the packages beside them one by one.
    checks: dict[str, NamedCheck] = field(default_factory=dict)

    def additions(self) -> Iterator[str]:
        for name, owner in self.owners.items():
            yield f"new owner {name}, for {', '.join(map(str, owner.paths))}"
        for name, check in self.checks.items():
            yield f"new check {name}, which runs {check.run}"
        for name, owner in self.patterns.items():
            yield from (f"{pattern} is a new path of {name}" for pattern in owner.paths)
            yield from (f"{pattern} is a new 'except' of {name}" for pattern in owner.excepted)
        for (name, used), evidence in self.dependencies.items():
            yield f"{name} depends on {used} (see {evidence})"
        for pattern in self.lock_files:
            yield f"{pattern} is a shared lock file, for 'discard'"

    def leftovers(self) -> Iterator[str]:
        return (f"{pattern}, a path of {name}, matches no file" for name, pattern in self.vacant)

    def applied_to(self, spec: OwnershipSpec) -> OwnershipSpec:
        owners = dict(spec.owners)
        for name, new in self.patterns.items():
            old = owners[name]
            owners[name] = replace(old, paths=old.paths + new.paths, excepted=old.excepted + new.excepted)
        for name, used in self.dependencies:
            owners[name] = replace(owners[name], depends_on=(*owners[name].depends_on, used))
        return replace(
            spec,
            owners=owners | self.owners,
            discard=(*spec.discard, *self.lock_files),
            checks=spec.checks | self.checks,
        )


def find_drift(current: Ownership, proposed: OwnershipSpec, tree: Tree, graph: Graph, scan: Scanner) -> Drift:
    drift = Drift()
    packages = {Pattern.for_path(package.path) for package in graph.packages}
    read = {Pattern.for_path(p.path) for p in graph.packages if ECOSYSTEMS[p.ecosystem].is_read}
    homes = packages | {owner.paths[0] for owner in proposed.owners.values()}
    carvers = _carvers(current, homes)
    claimed = {pattern for owner in current.owners.values() for pattern in owner.paths}
    for wanted, owner in proposed.owners.items():
        home = owner.paths[0]
        if home not in read and not holds_real_source(home.text):
            continue  # a file may well leave scripts and fixtures without an owner
        if home not in claimed and home not in carvers and not _decided(current, home, homes):
            names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
            name = next(name for name in names if name not in current.owners and name not in drift.owners)
            paths = tuple(pattern for pattern in owner.paths if pattern not in claimed)
            drift.owners[name] = Owner(paths, owner.excepted)
    uses = owner_uses(Ownership(drift.applied_to(current.spec)), tree, graph, scan)
    add_upkeep(drift, current, proposed, tree, uses)
    drift.open_packages = sorted({it.path for it in graph.packages if it.path and it.path in current.merge})
    return drift


def add_upkeep(
    drift: Drift,
    current: Ownership,
    proposed: OwnershipSpec,
    tree: Tree,
    uses: Iterable[tuple[str, str, str]],
) -> None:
    """Adds the drift that does not depend on where the owners came from.

    `uses` gives an owner, the owner that it uses, and the evidence.
    """
    for name, used, evidence in uses:
        if name not in drift.owners:
            if used not in current.owners[name].depends_on:
                drift.dependencies.setdefault((name, used), evidence)
        elif used not in (owner := drift.owners[name]).depends_on:
            drift.owners[name] = replace(owner, depends_on=tuple(sorted((*owner.depends_on, used))))
    drift.lock_files = [
        pattern
        for pattern in proposed.discard
        if pattern.text in tree
        and pattern.text not in current.discard
        and pattern.text not in current.merge
        and pattern.text not in current.reserved
    ]
    listed = [(name, owner.paths) for name, owner in current.owners.items()]
    listed += [(f"the check {name}", check.paths) for name, check in current.spec.checks.items()]
    drift.vacant = [(name, it) for name, paths in listed for it in paths if not _matches_a_file(it, tree)]


def _decided(current: Ownership, home: Pattern, homes: set[Pattern]) -> bool:
    """Whether the user has given this package's directory a place in the file.

    The pattern of an enclosing package does not count: it may be older than this package.
    It does if it is a folder of tests that an owner has beside its own code.
    """
    if home.anchor in current.reserved or home.anchor in current.merge:
        return True
    if any(home in owner.excepted for owner in current.owners.values()):
        return True
    return any(
        claim.pattern not in homes or _is_given_tests(current.owners[claim.owner], claim.pattern)
        for claim in current.claims(home.text)[:1]
    )


def _is_given_tests(owner: Owner, pattern: Pattern) -> bool:
    return len(owner.paths) > 1 and names_tests(pattern.text.rpartition("/")[2]) is not False


def _carvers(ownership: Ownership, homes: set[Pattern]) -> dict[Pattern, set[str]]:
    """For each package, the owners that have a part of it and not the whole."""
    found: dict[Pattern, set[str]] = {}
    for name, owner in ownership.owners.items():
        for pattern in owner.paths:
            if pattern in homes:
                continue
            for depth in reversed(range(len(pattern.segments))):
                above = Pattern(pattern.segments[:depth])
                if above.is_literal or "**" in above.segments:
                    hosts = {above} & homes
                else:
                    hosts = {home for home in homes if len(home.segments) == depth and above.covers(home)}
                for host in hosts:
                    found.setdefault(host, set()).add(name)
                if hosts:
                    break
    return found


def owner_uses(
    ownership: Ownership, tree: Tree, graph: Graph, scan: Scanner
) -> Iterator[tuple[str, str, str]]:
    """An owner, another that it uses, and the place that shows it."""
    homes = {package.path: Pattern.for_path(package.path) for package in graph.packages}
    carvers = _carvers(ownership, set(homes.values()))

    def holders(package: str) -> set[str]:
        whole = ownership.owner_of(package)
        return {whole} if whole else carvers.get(Pattern.for_path(package), set())

    for edge in graph.edges:
        source = ownership.owner_of(edge.file if edge.kind == "import" else edge.source)
        for used in sorted(holders(edge.target) - {source}) if source else ():
            yield source or "", used, f"{edge.file}:{edge.line}"
    if carved := [package for package, home in homes.items() if home in carvers]:
        for file, line, target in scan(carved):
            user, provider = ownership.owner_of(file), ownership.owner_of(target)
            if user and provider and user != provider:
                yield user, provider, f"{file}:{line}"


def _matches_a_file(pattern: Pattern, tree: Tree) -> bool:
    if pattern.is_literal and (
        not pattern.anchor or pattern.anchor in tree or tree.has_directory(pattern.anchor)
    ):
        return True
    # Accents may be stored otherwise than the pattern spells them.
    return any(map(pattern.matches, below(tree.paths, pattern.anchor if pattern.anchor.isascii() else "")))
