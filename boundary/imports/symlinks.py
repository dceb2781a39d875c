"""Symbolic links that lead to something in the repository."""

import re
from collections.abc import Iterator

from boundary.imports.layout import Layout
from boundary.tree import below, parent, resolve

#: Packages link to one licence so that each archive has a copy. No code uses it.
_LICENCE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE)([-.][\w.-]*)?")


def linked(layout: Layout, package: str) -> Iterator[tuple[str, str]]:
    for link in below(layout.links, package):
        if layout.package_of(link) == package and not _LICENCE.fullmatch(link.rpartition("/")[2]):
            target = resolve(parent(link), layout.tree.links[link])
            if target is not None and (target in layout.files or layout.tree.has_directory(target)):
                yield link, target
