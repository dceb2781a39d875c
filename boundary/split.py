"""Divides one package into several owners, by its directories and their imports.

Shared code is kept apart from entry points. Together they would both use and be used by every other owner,
and then nothing could run in parallel.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from boundary.filekinds import is_program
from boundary.folders import holds_real_source
from boundary.graph import Graph
from boundary.imports import Reference, references
from boundary.imports.layout import Layout
from boundary.naming import name_owners
from boundary.ownership import Owner
from boundary.patterns import Pattern, PatternSet, lineage, nearest
from boundary.problems import BadValue
from boundary.proposal import Proposal, settle_ties
from boundary.tree import Tree, below, join, parent
from boundary.units import Subjects, find_units, is_source, is_test


class _Package:
    """The files of one package. A part is known by a path: its directory, or its leading file."""

    def __init__(self, layout: Layout, proposal: Proposal, path: str) -> None:
        self.path = path
        self.files = layout.files_of(path)
        reserved = PatternSet(proposal.spec.reserved)
        self.code = [file for file in self.files if is_source(path, file) and file not in reserved]
        self.sources = [file for file in self.code if not is_test(path, file)]

    def assign(self, units: set[str], imports: list[Reference]) -> dict[str, str]:
        """The part of each file. Those left out stay with the package's owner."""
        subjects, code = Subjects(self.path, self.sources, units), set(self.code)

        def unit_of(path: str) -> str | None:
            return nearest(path, units)

        # A node moves as a whole: a unit, a loose file with its tests, or a directory's Go files.
        node: dict[str, str] = {}
        for file in self.files:
            if unit := unit_of(file):
                node[file] = unit
            elif file.endswith(".go") and file in code:
                node[file] = join(parent(file), "*.go")
            elif is_test(self.path, file) and (subject := subjects.of(file)):
                node[file] = unit_of(subject) or subject
            elif file in code:
                node[file] = file
        uses: dict[str, set[str]] = {}
        for file, _, target in imports:
            if file in node and target in node:
                uses.setdefault(node[file], set()).add(node[target])
        part = {unit: unit for unit in units} | _layers(units, uses)
        return {file: part[name] for file, name in node.items() if name in part}


def _reach(starts: Iterable[str], uses: dict[str, set[str]]) -> set[str]:
    seen: set[str] = set()
    pending = list(starts)
    while pending:
        new = uses.get(pending.pop(), set()) - seen
        seen |= new
        pending += new
    return seen


def _layers(units: set[str], uses: dict[str, set[str]]) -> dict[str, str]:
    """Groups into parts the loose files that units import.

    Left with the entry points, which import the units, they would close a cycle through every owner.
    Files that reach the same units can share a part without closing one.
    """
    users: dict[str, set[str]] = {}
    for user, targets in uses.items():
        for target in targets:
            users.setdefault(target, set()).add(user)
    reaching = [_reach([unit], users) for unit in sorted(units)]
    layers: dict[tuple[bool, ...], list[str]] = {}
    for loose in sorted(_reach(units, uses) - units):
        layers.setdefault(tuple(loose in nodes for nodes in reaching), []).append(loose)
    part: dict[str, str] = {}
    for layer in layers.values():
        part |= dict.fromkeys(layer, max(layer, key=lambda loose: len(users[loose])))
    return part


def _paths(tree: Tree, package: str, units: set[str], part_of: dict[str, str]) -> dict[str, list[str]]:
    """Each part's files, with a directory in place of all that it holds, so that new files have an owner."""
    counts = Counter((above, part) for file, part in part_of.items() for above in lineage(parent(file)))
    whole = {key for key, number in counts.items() if number == len(below(tree.paths, key[0]))}
    paths: dict[str, set[str]] = {}
    for file, part in part_of.items():
        holders = [file]
        for above in lineage(file):
            if len(above) > len(package) and (above in units or (above, part) in whole):
                holders.append(above)
        paths.setdefault(part, set()).add(part if part in units and part in holders else holders[-1])
    return {part: sorted(found, key=lambda path: (path != part, path)) for part, found in paths.items()}


def _label(part: str, units: set[str], paths: list[str], tree: Tree) -> str:
    """The path that a part is named after."""
    if tree.has_directory(part):
        return part
    directory, _, name = part.rpartition("/")
    stem = name.rpartition(".")[0]
    if stem == "*":
        return directory or "core"
    if stem in ("index", "__init__", "mod", "lib"):
        return join(directory, "core") if part not in units or not directory else directory
    several = part not in units and sum(not is_test("", path) for path in paths) > 1
    return join(directory, f"{stem}-group" if several else stem)


def split_owners(tree: Tree, graph: Graph, proposal: Proposal, directories: Sequence[str]) -> Proposal:
    """The proposal, with the packages around these directories divided. Raises BadValue."""
    if not directories:
        return proposal
    graph = graph.with_folders(proposal.owner_at)
    layout = Layout(tree, graph, outward=False)
    wanted: dict[str, list[str]] = {}
    for directory in dict.fromkeys(directories):
        if directory and not tree.has_directory(directory):
            fault = "it is a file" if directory in tree else "git sees no files there"
            raise BadValue(
                f"cannot split '{directory}': {fault}", "name a directory of source, such as 'src'"
            )
        wanted.setdefault(layout.package_of(directory), []).append(directory)
    result = Proposal(replace(proposal.spec, owners=dict(proposal.spec.owners)), proposal.owner_at)
    owners = result.spec.owners
    inside: dict[tuple[str, str], tuple[str, int]] = {}
    for path, chosen in sorted(wanted.items()):
        package = _Package(layout, proposal, path)
        units: set[str] = set()
        for directory in chosen:
            found = find_units(package.sources, directory) if path in proposal.owner_at else []
            if len(found) < 2:
                raise BadValue(
                    f"cannot split '{directory or '.'}': its own source does not fall into two parts",
                    "name a directory in one package that has several modules or subdirectories of "
                    "JavaScript, TypeScript, Python, Rust, Go or Dart",
                )
            units.update(found)
        imports = list(references(tree, graph, [path]))
        part_of = package.assign(units, imports)
        paths = _paths(tree, path, units, part_of)
        labels = {part: _label(part, units, paths[part], tree) for part in sorted(paths)}
        names = _names(labels, owners)
        for part, name in names.items():
            owners[name] = Owner(paths=tuple(dict.fromkeys(map(Pattern.for_path, paths[part]))))
        result.parts[path] = list(names.values())
        rest, reserved = proposal.owner_at[path], PatternSet(proposal.spec.reserved)
        for file, line, target in imports:
            if layout.package_of(target) != path or file in reserved or target in reserved:
                continue
            user = names[part_of[file]] if file in part_of else rest
            for used in [target] if target in tree else below(package.code, target):
                inside.setdefault((user, names[part_of[used]] if used in part_of else rest), (file, line))
    _connect(result, graph, inside)
    settle_ties(owners)
    return result


def _names(labels: dict[str, str], taken: Iterable[str]) -> dict[str, str]:
    distinct: dict[str, str] = {}
    for part, label in labels.items():
        while label in distinct:
            label += "-file"
        distinct[label] = part
    return {distinct[label]: name for label, name in sorted(name_owners(distinct, None, taken).items())}


def _connect(proposal: Proposal, graph: Graph, inside: dict[tuple[str, str], tuple[str, int]]) -> None:
    """Gives the parts their dependencies.

    An edge between packages does not say which part it means, so it counts for all of them.
    """
    evidence = proposal.evidence
    evidence |= {pair: place for pair, place in inside.items() if pair[0] != pair[1]}

    def owners_at(package: str) -> list[str]:
        own = proposal.owner_at.get(package)
        return [own, *proposal.parts.get(package, ())] if own else []

    for edge in graph.edges:
        if edge.source in proposal.parts or edge.target in proposal.parts:
            for user in owners_at(edge.source):
                for used in owners_at(edge.target):
                    evidence.setdefault((user, used), (edge.file, edge.line))
    owners = proposal.spec.owners
    uses = {name: set(owner.depends_on) for name, owner in owners.items()}
    for user, used in evidence:
        uses[user].add(used)
    for name, owner in owners.items():
        owners[name] = replace(owner, depends_on=tuple(sorted(uses[name] - {name})))


def worth_splitting(tree: Tree, graph: Graph, proposal: Proposal, path: str | None = None) -> str | None:
    """The deepest directory that holds most of one owner's real source, if it falls into parts.

    The owner is that of the directory `path`, or else the only one.
    """
    path = min(proposal.owner_at) if path is None else path
    package = _Package(Layout(tree, graph.with_folders(proposal.owner_at), outward=False), proposal, path)

    def is_real(file: str) -> bool:
        return holds_real_source(parent(file)[len(path) :].lstrip("/"))

    sources = list(filter(is_real, package.sources)) or package.sources
    # Code that cannot be split counts too, or the scripts of a Java service would pass for its source.
    others = sum(
        is_program(file) and not is_source(path, file) and not is_test(path, file) and is_real(file)
        for file in package.files
    )
    counts = Counter(above for file in sources for above in lineage(parent(file)))
    most = [d for d, n in counts.items() if n * 3 > (len(sources) + others) * 2 and len(d) >= len(path)]
    if most and sum(file.endswith(".go") for file in sources) * 2 > len(sources):
        most = [path]  # cmd, internal and pkg lie side by side
    return next((d for d in sorted(most, key=len, reverse=True) if len(find_units(sources, d)) > 1), None)
