"""Go: import paths of the file's own module, of its workspace, and of modules that it replaces."""

import re
from collections.abc import Iterator

from boundary.filekinds import is_importable_go
from boundary.imports.layout import Layout, text
from boundary.patterns import nearest
from boundary.tree import below, parent, resolve

_COMMENT = rb"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_DECLARATION = re.compile(
    rb"""\bimport\s*+(?:\((?>(?:%s|[^()])*)\)|[\w.]*+\s*+["`][^"`\n]*+["`])""" % _COMMENT, re.DOTALL
)
_PATH = re.compile(rb"""%s|["`]([^"`\n]+)["`]""" % _COMMENT, re.DOTALL)
_INERT = re.compile(
    rb"""%s|"(?>(?:[^"\\\n]+|\\.)*)"|`[^`]*+`|'(?>(?:[^'\\\n]+|\\.)+)'""" % _COMMENT, re.DOTALL
)
#: Imports come before every other declaration.
_BODY = re.compile(rb"\n(?:func|type|var|const)[ (]")


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._modules: dict[str, list[str]] = {}
        for package in layout.graph.packages:
            if package.ecosystem == "go" and package.name:
                self._modules.setdefault(package.name, []).append(package.path)
        self._known: dict[tuple[str, bytes], str | None] = {}

    def inert(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Gives no spans: an import path is itself a string, so `mentions` has to tell them apart."""
        return iter(())

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        position = 0
        while (start := data.find(b"import", position)) >= 0:
            token = _INERT.search(data, position)
            if _BODY.search(data, position, min(start, token.start()) if token else start):
                return
            if token and token.start() < start:
                position = token.end()
            elif declaration := _DECLARATION.match(data, start):
                position = declaration.end()
                for path in _PATH.finditer(data, start, position):
                    if path[1] and (key := (package, path[1])) not in self._known:
                        self._known[key] = self._find(package, text(path[1]))
                    if path[1] and (target := self._known[package, path[1]]):
                        yield path.start(), target
            else:
                position = start + 1

    def _find(self, package: str, path: str) -> str | None:
        """The file that stands for the Go package at an import path, if it is in the repository.

        A Go package is a directory, but what lies below that is not part of it.
        """
        layout = self._layout
        own = layout.packages.get((package, "go"))
        name = nearest(path, self._modules) or ""
        for module in self._modules.get(name, ()):
            together = own is not None and own.group is layout.packages[module, "go"].group
            directory = resolve(module, "." + path[len(name) :])
            if directory is not None and (together or module in layout.declared.get(package, ())):
                files = (file for file in below(layout.tree.paths, directory) if parent(file) == directory)
                return next(filter(is_importable_go, files), None)
        return None
