"""JSON manifests. The parser keeps no positions, so a line is searched for when it is asked for."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec

from boundary.manifests.sources import Locator, odd_space
from boundary.problems import InvalidInput, Problem

_STRING = r'"(?>(?:[^"\\]+|\\.)*)"?'
_TOKEN = rf"({_STRING})(\s*:)?|[{{}}\[\]]"
_COMMENT = rf"(?s)({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)"
_TRAILING_COMMA = rf"({_STRING})|,(?=\s*[\]}}])"


def parse_json(text: str, file: str) -> tuple[Any, Locator]:
    try:
        return msgspec.json.decode(text), _Index(text).locate
    except ValueError:
        import json  # the standard parser is slower, but takes more, and knows the line of a mistake
    try:
        return json.loads(text), _Index(text).locate
    except json.JSONDecodeError as error:
        cause = error.msg + odd_space(text, error.pos)
        if text.startswith(("//", "/*"), error.pos):
            cause = "it allows no comments"
        elif re.search(r",\s*[\]}]\Z", text[max(error.pos - 200, 0) : error.pos + 1]):
            cause = "it allows no trailing comma"
        raise InvalidInput([Problem(file, error.lineno, f"not valid JSON: {cause}")]) from None
    except ValueError as error:
        raise InvalidInput([Problem(file, None, f"not valid JSON: {error}")]) from None


def parse_jsonc(text: str, file: str) -> tuple[Any, Locator]:
    """Parses JSON that may have comments and trailing commas."""
    try:
        return parse_json(text, file)
    except InvalidInput:
        for extra in (_COMMENT, _TRAILING_COMMA):
            text = re.sub(extra, lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
        return parse_json(text.rstrip() or "{}", file)


def strings_in(value: Any) -> Iterator[str]:
    """The strings in a JSON value, at any depth and in their order."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def _unescaped(string: str) -> str:
    import json

    return str(json.loads(string))


class _Index:
    def __init__(self, text: str) -> None:
        self._text = text
        # Searching a long file once for each key would be quadratic, and an escape could hide a key.
        self._is_plain = len(text) < 20_000 and "\\u" not in text

    def locate(self, keys: Sequence[str], entry: str | None) -> int:
        if self._is_plain and len(pieces := self._text.split(f'"{keys[-1]}"')) == 2:
            return pieces[0].count("\n") + 1
        return self._lines.get(tuple(keys), 1)

    @cached_property
    def _lines(self) -> dict[tuple[str | None, ...], int]:
        lines = {}
        trail: list[str | None] = []
        line, position = 1, 0
        for token in re.finditer(_TOKEN, self._text):
            if token[2]:
                trail[-1] = _unescaped(token[1]) if "\\" in token[1] else token[1][1:-1]
                line, position = line + self._text.count("\n", position, token.start()), token.start()
                if len(trail) <= 4:  # no reader asks for a deeper key
                    lines[tuple(trail)] = line
            elif token[0] in "{[":
                trail.append(None)
            elif token[0] in "}]":
                trail.pop()
        return lines
