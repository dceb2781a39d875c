"""JavaScript and TypeScript: `import`, `export from`, `require`, test mocks and triple-slash references."""

import re
from collections.abc import Callable, Iterator

from boundary.imports.layout import Layout, text
from boundary.imports.node import Resolver
from boundary.tree import parent

# Patterns that start with a plain word are searched for several times faster than one with alternatives.
_MENTIONS = [
    re.compile(lead + rb"""\s*+['"`]([^'"`\n]{1,500}+)['"`]""")
    for lead in (
        rb"from",
        rb"import(?:\s*+\((?>(?:\s*+/\*[^*]*+\*/)*))?",
        rb"require(?:\.resolve|Actual)?\s*+\(",
        rb"mock\(",
        rb"<reference\s++path=",
    )
]
_WORD = re.compile(rb"[\w$.]")
_TOKEN = re.compile(
    rb"""//(?!(?:/|(?<=///))\s*<reference\s)[^\n]*|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)"""
    rb"""|"(?>(?:[^"\\\n]+|\\.)*)"|'(?>(?:[^'\\\n]+|\\.)*)'|[`{}]"""
    # A slash starts a regular expression only where a value is due.
    rb"""|(?:[=(,:;!&|?\[]|=>|\breturn)\s*+/(?![/*>])(?>(?:[^/\\\n\[]+|\\.|\[(?>(?:[^\]\\\n]+|\\.)*)\])+)/""",
    re.DOTALL,
)
_TEMPLATE = re.compile(rb"(?>(?:[^`\\$]+|\\.|\$(?!\{))*)(`|\$\{|\\?\Z)", re.DOTALL)


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._resolver = Resolver(layout)

    def may_reach(self, package: str, directory: str, data: bytes, wanted: Callable[[str], bool]) -> bool:
        names = {name for pattern in _MENTIONS for name in pattern.findall(data)}
        if package not in self._layout.inner:
            names = {name for name in names if name[:2] != b"./" or b".." in name}
        targets = (self._resolver.find(package, directory, text(name)) for name in names)
        return any(target is not None and wanted(target) for target in targets)

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        found = sorted((match.start(), match[1]) for pattern in _MENTIONS for match in pattern.finditer(data))
        for offset, name in found:
            target = self._resolver.find(package, parent(file), text(name))
            if target is not None and _starts_statement(data, offset):
                yield offset, target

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
