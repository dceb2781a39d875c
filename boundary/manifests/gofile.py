"""The syntax that go.mod and go.work share."""

import re
from typing import Any, NamedTuple

from boundary.manifests.sources import Locator
from boundary.problems import InvalidInput, Problem

_TOKEN = re.compile(r'//.*|"(?:[^"\\]|\\.)*"|`[^`]*`|=>|[()]|(?:(?!//|=>)[^\s()"`])+|["`]')
_WORDS = {"module": (1,), "require": (2,), "use": (1,), "replace": (3, 4, 5)}


class Directive(NamedTuple):
    words: list[str]
    line: int


def parse_go(text: str, file: str) -> tuple[Any, Locator]:
    """Parses go.mod or go.work into {verb: [Directive]}, with blocks unfolded."""
    directives: dict[str, list[Directive]] = {}
    block: Directive | None = None

    def fault(line: int, message: str) -> InvalidInput:
        return InvalidInput([Problem(file, line, f"not valid {file.rpartition('/')[2]} syntax: {message}")])

    for number, line in enumerate(text.split("\n"), 1):
        tokens = []
        for match in _TOKEN.finditer(line):
            if match[0] in ('"', "`"):
                raise fault(number, "a string is not closed")
            if not match[0].startswith("//"):
                tokens.append(match[0])
        if not tokens or tokens[1:] == ["(", ")"]:
            continue
        if block and tokens == [")"]:
            block = None
        elif not block and tokens[1:] == ["("]:
            block = Directive(tokens[:1], number)
        else:
            verb, *words = (token.strip('"`') for token in (block.words if block else []) + tokens)
            wrong = verb in _WORDS and len(words) not in _WORDS[verb]
            if wrong or (verb == "replace" and "=>" not in words[1:-1]):
                raise fault(number, f"a malformed '{verb}'")
            directives.setdefault(verb, []).append(Directive(words, number))
    if block:
        raise fault(block.line, "this '(' is not closed")
    if file.endswith("go.mod") and "module" not in directives:
        raise fault(1, "there is no 'module' line")
    return directives, lambda keys, entry: 1
