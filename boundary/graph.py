"""The packages of a tree and their cross-references."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from boundary.discovery import Discovery, Package
from boundary.manifests import ECOSYSTEMS
from boundary.manifests.protocol import Group, Kind, from_fields
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree


class Edge(NamedTuple):
    """A dependency: the package in the directory `source` uses the one in `target`."""

    source: str
    target: str
    kind: Kind
    file: str
    line: int


@dataclass
class Graph:
    packages: list[Package]
    edges: list[Edge]
    groups: list[Group]
    #: Directories that a toolchain will write to, with the packages on whose behalf.
    outputs: dict[str, list[str]]
    warnings: list[Problem]
    #: For each ecosystem, the outputs that a whole workspace installs or builds into.
    contended: dict[str, set[str]] = field(default_factory=dict)
    #: The packages that may have more edges than were read, each with the file that hides them.
    unknown: dict[str, str] = field(default_factory=dict)

    def source_suffixes(self) -> dict[str, tuple[str, ...]]:
        """For each package's directory, how the source files of its ecosystems end."""
        found: dict[str, tuple[str, ...]] = {}
        for package in self.packages:
            found[package.path] = found.get(package.path, ()) + ECOSYSTEMS[package.ecosystem].source_suffixes
        return found

    def with_folders(self, folders: Iterable[str]) -> "Graph":
        """The graph in which imports are looked up: a folder that has an owner counts as a package there."""
        new = sorted(set(folders) - {"", *(package.path for package in self.packages)})
        added = [Package(folder, None, "other", Group("other", folder)) for folder in new]
        return replace(self, packages=[*self.packages, *added])


def _holder(tree: Tree, found: Discovery, target: str, ecosystem: str) -> Package | None:
    """The package that a path leads into, or else one there that discovery passed over."""
    if (around := found.around(target, ecosystem)) is None:
        found.add(target, ecosystem)
        return found.at(target, ecosystem)
    return around if around.path == target or tree.has_directory(target) else None


def _faulty_linking_files(sources: Sources) -> dict[tuple[str, str], str]:
    """By directory and ecosystem, a faulty file that may link the packages below, as a workspace's does."""
    found: dict[tuple[str, str], str] = {}
    for file, (name, ecosystem) in product(sources.faulty_files(), ECOSYSTEMS.items()):
        for pattern in (*ecosystem.manifests, *ecosystem.workspace_files, *ecosystem.resolution_files):
            if f"/{file}".endswith(pattern[1:] if pattern[0] == "*" else f"/{pattern}"):
                directory = "/".join(file.split("/")[: -1 - pattern.count("/")])
                found.setdefault((directory, name), file)
    return found


def _unknown(sources: Sources, found: Discovery) -> dict[str, str]:
    """The packages with unknown edges, each with the file that hides them. Adds the warnings."""
    unknown: dict[str, str] = {}
    faulty = _faulty_linking_files(sources)
    for package in found.packages:
        reader = found.readers[package.ecosystem]
        for gap in reader.gaps(package.path, package.group):
            unknown.setdefault(package.path, gap.file)
            sources.warnings.append(gap)
        broken = package.manifest and not sources.is_whole(package.manifest)
        if file := package.manifest if broken else reader.unread(package.path):
            unknown.setdefault(package.path, file)
        for above in lineage(package.path) if faulty else ():
            if file := faulty.get((above, package.ecosystem)):
                unknown.setdefault(package.path, file)
    return unknown


def read_graph(tree: Tree) -> Graph:
    sources = Sources(tree)
    found = Discovery(sources)
    # By source, since most of a large plan's time goes here, and many short lists sort faster than one long.
    edges: dict[str, dict[tuple[str, Kind], Edge]] = {}
    outputs: dict[str, list[str]] = {}
    contended: dict[str, set[str]] = {}
    for package in found.packages:  # grows when a dependency leads to a package that was passed over
        source, ecosystem = package.path, package.ecosystem
        reader, known, own = (
            found.readers[ecosystem],
            found.directories[ecosystem],
            edges.setdefault(source, {}),
        )
        for target, kind, file, line in reader.references(source, package.group):
            if target not in known:
                if ECOSYSTEMS[ecosystem].strict_paths and tree.lacks(target):
                    sources.warn_of_missing(target, file, line)
                if (holder := _holder(tree, found, target, ecosystem)) is None:
                    continue
                target = holder.path
            if target != source:
                own.setdefault((target, kind), from_fields(Edge, (source, target, kind, file, line)))
        for index, output in enumerate(reader.outputs(source, package.group)):
            if index == 0:
                contended.setdefault(ecosystem, set()).add(output)
            outputs.setdefault(output, []).append(source)
    found.add_unread()
    unknown = _unknown(sources, found)
    return Graph(
        sorted(found.packages, key=lambda package: (package.path, package.ecosystem)),
        [edge for source in sorted(edges) for edge in sorted(edges[source].values())],
        found.groups,
        outputs,
        sources.sorted_warnings(),
        contended,
        unknown,
    )
