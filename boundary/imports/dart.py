"""Dart: `import`, `export` and `part`, by a relative path or a `package:` address."""

import re
from collections.abc import Iterator

from boundary.imports.layout import Layout, text
from boundary.imports.nesting import inert_spans
from boundary.tree import join, parent, resolve

_DIRECTIVE = re.compile(
    rb"""^[ \t]*+((?:import|export|part(?:\s+of)?)\s*+r?['"][^;]{0,2000});""", re.MULTILINE
)
_ADDRESS = re.compile(rb"""//[^\n]*|/\*.*?\*/|['"]([^'"\n]+\.dart)['"]""", re.DOTALL)
_TOKEN = re.compile(
    rb"""//[^\n]*|/\*|r?('''|\"\"\").*?(?:\1|\Z)|r'[^'\n]*'|r"[^"\n]*"|"""
    rb""""(?>(?:[^"\\\n]+|\\.)*)"|'(?>(?:[^'\\\n]+|\\.)*)'""",
    re.DOTALL,
)


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._libraries: dict[tuple[str, str], str | None] = {}

    def inert(self, data: bytes) -> Iterator[tuple[int, int]]:
        return inert_spans(_TOKEN, data)

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        for directive in _DIRECTIVE.finditer(data):
            for address in map(text, filter(None, _ADDRESS.findall(directive[1]))):
                base: str | None = parent(file)
                if address.startswith("package:"):
                    name, _, address = address.removeprefix("package:").partition("/")
                    if (package, name) not in self._libraries:
                        used = self._package(package, name)
                        self._libraries[package, name] = None if used is None else join(used, "lib")
                    base = self._libraries[package, name]
                if base is not None and (target := resolve(base, address)) and target in self._layout.files:
                    yield directive.start(1), target

    def _package(self, package: str, name: str) -> str | None:
        layout = self._layout
        for directory in (package, *sorted(layout.declared.get(package, ()))):
            if (known := layout.packages.get((directory, "pub"))) and known.name == name:
                return directory
        own = layout.packages.get((package, "pub"))
        if own is None or name not in own.group.named:
            return None
        # Asked for by name and yet no edge: it is hosted.
        asked = re.search(rf"(?m)^\s+{re.escape(name)}\s*:", text(layout.read(join(package, "pubspec.yaml"))))
        return None if asked else own.group.named[name][0]
