"""Which owner uses which, where owners cut across packages as the teams of CODEOWNERS do."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from boundary.drift import Scanner
from boundary.filekinds import is_importable_go
from boundary.folders import holds_real_source
from boundary.graph import Graph
from boundary.ownership import Ownership
from boundary.patterns import nearest
from boundary.rootfiles import root_needs_owner
from boundary.tree import Tree, below, join, parent
from boundary.units import is_test

#: An owner, another that it uses, and the file and line that show it.
Use = tuple[str, str, str, int]
Holders = Mapping[str, list[str]]
#: A path that a file refers to, and whether that file is a link.
_Target = tuple[str, bool]


def find_holders(ownership: Ownership, tree: Tree, graph: Graph) -> dict[str, list[str]]:
    """The owners of each package's source, the largest share first. Owning only its README does not count."""
    suffixes = graph.source_suffixes()
    shares: dict[str, Counter[str]] = {package: Counter() for package in suffixes}
    for path in tree.paths:
        home = nearest(path, shares)
        if home is not None and path.endswith(suffixes[home]) and (owner := ownership.owner_of(path)):
            shares[home][owner] += 1
    for package in graph.packages:
        if not shares[package.path] and (owner := ownership.owner_of(package.manifest or package.path)):
            shares[package.path][owner] = 1
    if not root_needs_owner(tree, graph):
        shares.pop("", None)
    return {package: [name for name, _ in share.most_common()] for package, share in shares.items()}


def find_uses(
    ownership: Ownership, holders: Holders, tree: Tree, graph: Graph, scan: Scanner
) -> Iterator[Use]:
    yield from _by_manifests(holders, graph)
    yield from _by_imports(ownership, tree, graph, scan)


def _by_manifests(holders: Holders, graph: Graph) -> Iterator[Use]:
    targets: dict[str, set[str]] = {}
    for edge in graph.edges:
        targets.setdefault(edge.source, set()).add(edge.target)
    for edge in graph.edges:
        if not (users := holders.get(edge.source)):
            continue
        reached = [edge.target]
        for package in reached:  # grows: a package without an owner passes its dependencies on
            if not holders.get(package):
                reached += sorted(targets.get(package, set()).difference(reached))
            for used in holders.get(package, ()):
                yield from ((user, used, edge.file, edge.line) for user in users if user != used)


def _by_imports(ownership: Ownership, tree: Tree, graph: Graph, scan: Scanner) -> Iterator[Use]:
    suffixes = graph.source_suffixes()
    #: The uses that each file without an owner makes, which it passes on to whoever uses it.
    passed_on: dict[str, list[_Target]] = {}
    first: dict[tuple[str, _Target], tuple[str, int]] = {}
    for file, line, path in scan(sorted({"", *suffixes})):
        # No task can change a reserved file, so it holds nobody up and waits for nobody.
        if file not in ownership.reserved:
            target = path, file in tree.links
            if importer := ownership.owner_of(file):
                first.setdefault((importer, target), (file, line))
            else:
                passed_on.setdefault(file, []).append(target)

    @cache
    def behind(target: _Target) -> tuple[set[str], set[_Target]]:
        """The owners of a target's files, and what its other files use."""
        owners, further = set(), set[_Target]()
        for file in _files(tree, suffixes, *target):
            if file not in ownership.reserved and (owner := ownership.owner_of(file)):
                owners.add(owner)
            further.update(passed_on.get(file, ()))
        return owners, further

    seen: dict[str, set[_Target]] = {}
    for (importer, start), (file, line) in first.items():
        waiting, known = [start], seen.setdefault(importer, set())
        while waiting:
            if (target := waiting.pop()) not in known:
                known.add(target)
                owners, further = behind(target)
                waiting += further
                yield from ((importer, owner, file, line) for owner in sorted(owners - {importer}))


def _files(tree: Tree, suffixes: Mapping[str, tuple[str, ...]], path: str, is_linked: bool) -> Iterable[str]:
    """The files that are used by an import of the path, or a link to it."""
    if is_linked:
        return below(tree.paths, path) or [path]
    if path.endswith(".go") and path in tree:  # it stands for its directory's package
        files = (join(parent(path), name) for name in tree.names_in(parent(path)))
        return filter(is_importable_go, files)
    if path in suffixes:
        own = tree.outside(filter(None, below(sorted(suffixes), path)), path)
        source = [file for file in own if file.endswith(suffixes[path]) and not is_test(path, file)]
        real = [file for file in source if holds_real_source(parent(file)[len(path) :].lstrip("/"))]
        return real or source or [path]
    return [path]
