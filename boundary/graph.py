"""The packages of a tree and their cross-references."""

from dataclasses import dataclass
from typing import NamedTuple

from boundary.discovery import Discovery, Package
from boundary.manifests.protocol import Group, Kind
from boundary.manifests.sources import Sources
from boundary.problems import Problem
from boundary.tree import Tree


class Edge(NamedTuple):
    """The package in the directory `source` uses the one in `target`."""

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


def read_graph(tree: Tree) -> Graph:
    sources = Sources(tree)
    found = Discovery(sources)
    edges: dict[tuple[str, str, Kind], Edge] = {}
    outputs: dict[str, list[str]] = {}
    for package in found.packages:  # grows when a dependency leads to a package that was passed over
        reader, ecosystem = found.readers[package.ecosystem], package.ecosystem
        for target, kind, file, line in reader.references(package.path, package.group):
            used = found.around(target, ecosystem)
            if used is None:
                found.add(target, ecosystem)
                used = found.at(target, ecosystem)
            elif used.path != target and not tree.has_directory(target):
                continue
            if used and used.path != package.path:
                edges.setdefault(
                    (package.path, used.path, kind), Edge(package.path, used.path, kind, file, line)
                )
        for output in reader.outputs(package.path, package.group):
            outputs.setdefault(output, []).append(package.path)
    return Graph(
        sorted(found.packages, key=lambda package: (package.path, package.ecosystem)),
        sorted(edges.values()),
        found.groups,
        outputs,
        sorted(set(sources.warnings), key=lambda problem: (problem.file, problem.line or 0, problem.message)),
    )
