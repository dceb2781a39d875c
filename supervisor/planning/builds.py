"""Which build directories the work in a scope writes to."""

from collections.abc import Callable
from functools import cache

from boundary.graph import read_graph
from boundary.ownership import Ownership
from boundary.patterns import lineage
from boundary.rootfiles import root_needs_owner
from boundary.verdict import Scope
from supervisor.git.repository import Repository
from supervisor.planning.trees import working_tree


def build_directories(repo: Repository, ownership: Ownership) -> Callable[[Scope], set[str]]:
    tree = working_tree(repo)
    graph = read_graph(tree)
    written: dict[str, set[str]] = {package.path: set() for package in graph.packages}
    for output, packages in graph.outputs.items():
        if output not in tree and not tree.has_directory(output):
            for package in packages:
                written[package].add(output)
    if not root_needs_owner(tree, graph):  # then its docs and scripts belong to no build
        written.pop("", None)

    @cache
    def of(scope: Scope) -> set[str]:
        touched = set()
        for pattern in scope.patterns(ownership):
            touched.update([above for above in lineage(pattern.anchor) if above in written][:1])
            touched.update(
                package
                for package in written
                if pattern.matches(package)
                and (pattern in (*scope.paths, *scope.allow) or ownership.owner_of(package) in scope.owners)
            )
        return {output for package in touched for output in written[package]}

    return of
