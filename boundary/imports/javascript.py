"""JavaScript and TypeScript: `import`, `export from`, `require`, test mocks and triple-slash references."""

import re
from collections.abc import Iterator

from boundary.imports.layout import Layout, text
from boundary.imports.node import Resolver
from boundary.tree import parent

# No \b in front: a pattern that starts with plain letters is searched for several times faster.
_MENTION = re.compile(
    rb"""(?:from|import(?:\s*\((?:\s*/\*[^*]*\*/)*)?|require(?:\.resolve|Actual)?\s*\(|mock\(|reference\s+path=)"""
    rb"""\s*['"`]([^'"`\n]{1,500})['"`]"""
)
_WORD = re.compile(rb"[\w$.]")
_TOKEN = re.compile(
    rb"""//(?!/\s*<reference\s)[^\n]*|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)"""
    rb"""|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[`{}]"""
    # A slash starts a regular expression only where a value is due.
    rb"""|(?:[=(,:;!&|?\[]|=>|\breturn)\s*+/(?![/*>])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/""",
    re.DOTALL,
)
_TEMPLATE = re.compile(rb"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{|\\?\Z)", re.DOTALL)


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._resolver = Resolver(layout)
        self._directory: str | None = None
        self._known: dict[bytes, str | None] = {}

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        if (directory := parent(file)) != self._directory:
            self._directory, self._known = directory, {}
        known = self._known
        skip_downward = self._layout.outward and package not in self._layout.inner
        for match in _MENTION.finditer(data):
            name = match[1]
            if skip_downward and name.startswith(b"./") and b".." not in name:
                continue
            if name not in known:
                known[name] = self._resolver.find(package, directory, text(name))
            if (target := known[name]) is not None and _starts_statement(data, match.start()):
                yield match.start(), target

    def inert(self, data: bytes) -> Iterator[tuple[int, int]]:
        position = 0
        braces: list[bool] = []  # for each open one, whether it is a template's `${`
        while token := _TOKEN.search(data, position):
            position = token.end()
            if token[0] == b"{":
                braces.append(False)
            elif token[0] == b"`" or (token[0] == b"}" and braces and braces.pop()):
                rest = _TEMPLATE.match(data, position)
                assert rest
                position = rest.end()
                if rest[1] == b"${":
                    braces.append(True)
                yield token.start(), position
            elif token[0] != b"}":
                yield token.span()


def _starts_statement(data: bytes, offset: int) -> bool:
    if data.startswith(b"mock", offset):
        return data.endswith((b"vi.", b"jest."), 0, offset)
    return not offset or not _WORD.match(data, offset - 1) or data.endswith((b"...", b"jest."), 0, offset)
