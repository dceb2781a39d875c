"""A check for each Go module. `./...` stops at a nested module, in a workspace too."""

import re
import shlex

from boundary.checks.parts import Division, Part
from boundary.graph import Graph
from boundary.manifests.protocol import Group
from boundary.manifests.shell import from_root, in_each, mentions
from boundary.tree import Tree, below, join, parent

_IGNORED = re.compile(r"(?:\A|/)(?:testdata/|vendor/|[._])")


def divide(tree: Tree, graph: Graph, group: Group) -> Division:
    parts = []
    for member in group.members:
        test = f"go test {shlex.quote('./' + join(from_root(group, member), '...'))}"
        # Go fails if it is given no package at all. This one is always there, and has no tests.
        run = test if _has_package(tree, member) else f"{test} unsafe"
        mark = in_each(test, [group.root]).removesuffix(")")
        parts.append(Part(member, in_each(run, [group.root]), (mark,)))
    # A workspace builds with the highest version that any of its modules asks for.
    return Division(parts, shared=("**/go.mod",) if len(parts) > 1 else ())


def _has_package(tree: Tree, module: str) -> bool:
    """Whether some file is built whatever the tags are."""
    modules = (parent(path) for path in below(tree.paths, module) if path.endswith("/go.mod"))
    return any(
        file.endswith(".go")
        and not _IGNORED.search(file[len(module) :])
        and not mentions(tree, file, b"//go:build")
        and not mentions(tree, file, b"// +build")
        for file in tree.outside([inner for inner in modules if inner != module], module)
    )
