"""Symbolic links that lead to something in the repository."""

from collections.abc import Iterator

from boundary.filekinds import is_licence
from boundary.imports.layout import Layout
from boundary.tree import Tree, below, parent, resolve


def _targets(tree: Tree, link: str) -> list[str]:
    """The file or directory where the link ends, and before that the link that it names, if it names one."""
    if is_licence(link):
        return []
    named = resolve(parent(link), tree.links[link])
    found = (named if named in tree.links else None, tree.followed(link))
    return [path for path in found if path and (path in tree or tree.has_directory(path))]


def linked(layout: Layout, package: str) -> Iterator[tuple[str, str]]:
    for link in below(layout.links, package):
        if layout.package_of(link) == package:
            yield from ((link, target) for target in _targets(layout.tree, link))
