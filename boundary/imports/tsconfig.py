"""`paths` and `baseUrl` of the tsconfig.json or jsconfig.json that is nearest to a file."""

import json
import re
from typing import Any, NamedTuple

from boundary.imports.layout import Layout, text
from boundary.manifests.jsonfile import strings_in
from boundary.tree import join, parent, resolve

_STRING = r'("(?>(?:[^"\\]+|\\.)*)")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_MAX_EXTENDS = 16


def load_json(layout: Layout, file: str) -> dict[str, Any]:
    """Reads JSON with comments and trailing commas. The result is empty if the file is missing or broken."""
    source = text(layout.read(file))
    for attempt in range(2 if source else 0):
        try:
            data = json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", source)) if attempt else source)
        except (ValueError, RecursionError):
            continue
        return data if isinstance(data, dict) else {}
    return {}


def substitute(table: Any, specifier: str) -> list[str]:
    """The paths that a table of aliases gives for the specifier.

    An exact key wins, then the longest prefix before a `*`.
    """
    if not isinstance(table, dict):
        return []
    if specifier in table:
        return list(strings_in(table[specifier]))
    best, values = -1, []
    for key, value in table.items():
        head, star, tail = key.partition("*")
        if star and len(head) > best and specifier.startswith(head) and specifier[len(head) :].endswith(tail):
            middle = specifier[len(head) : len(specifier) - len(tail)]
            best, values = len(head), [string.replace("*", middle) for string in strings_in(value)]
    return values


class _Aliases(NamedTuple):
    base_url: str | None = None
    paths: dict[str, Any] | None = None
    #: The directory of the file that has `paths`: they start there if there is no `baseUrl`.
    origin: str = ""


class Configs:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._in_file: dict[str, _Aliases] = {}
        self._nearest: dict[str, tuple[str, _Aliases]] = {}
        self._named = {p.name: p.path for p in layout.graph.packages if p.ecosystem == "npm"}

    def candidates(self, directory: str, specifier: str) -> list[str]:
        home, (base_url, paths, origin) = self._nearest.get(directory) or self._find(directory)
        if base_url is None and not paths:
            return []
        found = [
            resolve(home, value.replace("${configDir}", "."))
            if value.startswith("${configDir}")
            else resolve(origin if base_url is None else base_url, value)
            for value in substitute(paths, specifier)
        ]
        if base_url is not None:
            found.append(resolve(base_url, specifier))
        return [path for path in found if path is not None]

    def _find(self, directory: str) -> tuple[str, _Aliases]:
        if directory not in self._nearest:
            files = (join(directory, name) for name in ("tsconfig.json", "jsconfig.json"))
            if file := next((file for file in files if file in self._layout.files), None):
                self._nearest[directory] = directory, self._load(file, 0)
            else:
                self._nearest[directory] = self._find(parent(directory)) if directory else ("", _Aliases())
        return self._nearest[directory]

    def _load(self, file: str, depth: int) -> _Aliases:
        if file in self._in_file or depth > _MAX_EXTENDS:
            return self._in_file.get(file, _Aliases())
        self._in_file[file] = aliases = _Aliases()  # ends a cycle
        data, directory = load_json(self._layout, file), parent(file)
        bases = [self._locate(directory, name) for name in strings_in(data.get("extends"))]
        if not bases and data.get("files") == []:
            # A file that only lists projects leaves the options to those beside it.
            listed = (self._locate(directory, name) for name in strings_in(data.get("references")))
            bases = [other for other in listed if other and parent(other) == directory]
        for base in filter(None, bases):
            base_url, paths, origin = self._load(base, depth + 1)
            if base_url is not None:
                aliases = aliases._replace(base_url=base_url)
            if paths is not None:
                aliases = aliases._replace(paths=paths, origin=origin)
        if isinstance(options := data.get("compilerOptions"), dict):
            if isinstance(options.get("baseUrl"), str):
                aliases = aliases._replace(base_url=resolve(directory, options["baseUrl"]))
            if isinstance(options.get("paths"), dict):
                aliases = aliases._replace(paths=options["paths"], origin=directory)
        self._in_file[file] = aliases
        return aliases

    def _locate(self, directory: str, name: str) -> str | None:
        if not name.startswith("."):
            package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
            if package not in self._named:
                return None
            directory, name = self._named[package], "." + name[len(package) :]
        if (path := resolve(directory, name)) is None:
            return None
        files = (path, f"{path}.json", join(path, "tsconfig.json"))
        return next((file for file in files if file in self._layout.files), None)
