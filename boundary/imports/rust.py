"""Rust: `#[path]` and the `include!` family; inside a crate also `mod`, and paths from `crate` or `super`."""

import re
from collections.abc import Iterator

from boundary.imports.layout import Layout, text
from boundary.imports.nesting import inert_spans
from boundary.tree import join, parent, resolve

_FILE = re.compile(
    rb"""(?:\#\[\s*(?:cfg_attr\([^\]]{0,500}?,\s*)?path\s*=|\binclude(?:_str|_bytes)?!\s*[(\[{]"""
    rb"""(\s*concat!\(\s*env!\(\s*"CARGO_MANIFEST_DIR"\s*\)\s*,)?)\s*(?:r\#*)?"([^"\n]+)\""""
)
_MODULE = re.compile(rb"\bmod\s+(\w+)\s*;")
_PATH_TOKEN = re.compile(rb"\s*(\w+|::|[{},*])")
_TOKEN = re.compile(
    rb"""//[^\n]*|/\*|\b[bc]?r(\#*)".*?(?:"\1|\Z)|"(?>(?:[^"\\]+|\\.)*)"|'(?:[^'\\\n]|\\.[^'\n]{0,8})'""",
    re.DOTALL,
)
_INLINE_MODULE = re.compile(rb"\bmod\s+\w+\s*\{")


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def inert(self, data: bytes) -> Iterator[tuple[int, int]]:
        return inert_spans(_TOKEN, data)

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        if b"include" in data or b"[path" in data or b"cfg_attr" in data:
            for match in _FILE.finditer(data):
                name = text(match[2])
                target = resolve(package, "./" + name) if match[1] else resolve(parent(file), name)
                if target and target in self._layout.files:
                    yield match.start(), target
        if not self._layout.outward:
            yield from self._modules(package, file, data)

    def _modules(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        source = join(package, "src")
        is_top = file.endswith(("/mod.rs", "/lib.rs", "/main.rs")) or not file.startswith(source + "/")
        here = parent(file) if is_top else file[:-3]
        for match in _MODULE.finditer(data):
            # Declaring a module is not using it, or the crate's root would use them all.
            if match[1] + b"::" in data and (target := self._module(join(here, text(match[1])))):
                yield match.start(), target
        crate = self._layout.packages.get((package, "cargo"))
        name = re.escape(((crate and crate.name) or "crate").replace("-", "_")).encode()
        inline = _INLINE_MODULE.search(data)
        for match in re.finditer(rb"(?<![\w:])(crate|super|%s)(?=::)" % name, data):
            base = source
            if match[1] == b"super":  # inside `mod tests { }` it means this very file
                base = here if inline and inline.start() < match.start() else parent(here)
            for path in _paths(data, match.end()):
                directory, target = base, self._module(base)
                for part in path:
                    directory = parent(directory) if part == "super" else join(directory, part)
                    target = self._module(directory) or target
                if target:
                    yield match.start(), target

    def _module(self, path: str) -> str | None:
        files = (f"{path}.rs", *(join(path, name) for name in ("mod.rs", "lib.rs", "main.rs")))
        return next((file for file in files if file in self._layout.files), None)


def _paths(data: bytes, position: int) -> Iterator[list[str]]:
    """Each path in a `use` tree, as its names: `::a::{b, c::d}` holds two."""
    path: list[str] = []
    groups: list[list[str]] = []
    last = b"crate"
    while token := _PATH_TOKEN.match(data, position):
        word, position = token[1], token.end()
        if word == b"{" and last == b"::":
            groups.append(list(path))
        elif word in (b",", b"}") and groups:
            if path != groups[-1] and last != b"}":
                yield path
            path = list(groups.pop() if word == b"}" else groups[-1])
            if not groups:
                return
        elif word not in b"{},::" and last in (b"::", b"{", b","):
            path = [*path, text(word)]
        elif word != b"::" and not groups:
            break
        last = word
    yield path
