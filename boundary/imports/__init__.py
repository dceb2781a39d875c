"""References that source files make to other files, whether or not a manifest declares them.

No edge comes of a comment, a string, a name from the standard library or a registry, a file below `fixtures`
or the like, or a use of a reserved or unowned file. Text between JSX or HTML tags is taken for code.
"""

import dataclasses
from collections.abc import Collection, Iterator

from boundary.folders import holds_real_source
from boundary.graph import Edge, Graph
from boundary.imports.layout import Layout
from boundary.imports.scan import Reference, scan
from boundary.rootfiles import homes_of_loose_code, shared_configuration
from boundary.tree import Tree

__all__ = ["Reference", "references", "with_imports"]


def references(tree: Tree, graph: Graph, within: Collection[str]) -> Iterator[Reference]:
    """Every resolved import in the packages at these directories, those inside one package too."""
    layout = Layout(tree, graph, outward=False)
    for package in sorted(set(within)):
        yield from scan(layout, package, lambda target: True)


def with_imports(tree: Tree, graph: Graph) -> Graph:
    """The graph, and an edge of kind `import` for each pair that uses what no manifest declares."""
    homes = homes_of_loose_code(tree, graph)
    folders = list(filter(holds_real_source, homes))
    packages = {*(package.path for package in graph.packages), *folders}
    if len(packages) < 2:
        return graph
    layout = Layout(tree, graph.with_folders(folders), outward=True)
    # No task can change a reserved or an unowned file, so using one holds nobody up.
    reserved = set(shared_configuration(tree, graph))
    known: set[str] = set()

    def is_new(target: str) -> bool:
        used = layout.package_of(target)
        return used not in known and target not in reserved and (bool(used) or "" in homes)

    edges = []
    for package in sorted(packages):
        known = {package, *layout.declared.get(package, ())}
        for file, line, target in scan(layout, package, is_new):
            known.add(used := layout.package_of(target))
            edges.append(Edge(package, used, "import", file, line))
    return dataclasses.replace(graph, edges=sorted([*graph.edges, *edges])) if edges else graph
