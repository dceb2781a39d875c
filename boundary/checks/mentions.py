"""The npm packages that a text names. Hoisting lets any tool find them by name, declared or not."""

import re
from collections.abc import Iterable, Iterator

from boundary.discovery import Package
from boundary.tree import Tree, join

_QUOTES = (b'"', b"'", b"`")
_LOADED = re.compile(rb"(node_modules/|[\"'(]~|pkg:|(@import|@use|@forward|resolve\()\s*[\"'])\Z")


class Mentions:
    def __init__(self, tree: Tree, packages: Iterable[Package]) -> None:
        self._tree = tree
        self._paths: dict[bytes, list[str]] = {}
        for package in packages:
            if package.name:
                self._paths.setdefault(package.name.encode(errors="replace"), []).append(package.path)
        # Each starts with its literal, which keeps the search fast.
        names = b"|".join(rb"%b(?<![\w@.-]%b)" % (it, it) for it in map(re.escape, self._paths))
        self._pattern = re.compile(rb"(%b)(?![\w.-])(?:/([\w.@/-]+))?" % (names or rb"(?!)"))

    def of(self, text: bytes, is_program: bool) -> Iterator[str]:
        """A name such as `core` may be any word, so it counts only if it is loaded, or leads to a file."""
        for match in self._pattern.finditer(text):
            name, inner = match.groups()
            is_distinct = b"/" in name or b"-" in name
            if not (is_distinct or inner or text.startswith(_QUOTES, match.end())):
                continue
            before = text[max(0, match.start() - 16) : match.start()]
            stands_alone = before.endswith(_QUOTES) if is_program else not before.endswith(b"/")
            for path in self._paths[name]:
                is_meant = is_distinct or (inner and join(path, inner.decode()) in self._tree)
                if (stands_alone and is_meant) or _LOADED.search(before):
                    yield path
