"""TOML manifests. The parser keeps no positions, so keys are indexed when a line is first asked for."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import tomli

from boundary.manifests.sources import Locator, odd_space
from boundary.problems import InvalidInput, Problem

_PART = r"""[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_KEY = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART}))*"
_STRING = r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*\''''
_STATEMENT = re.compile(rf"(?>(?:\s|#[^\n]*)*)(?:\[\[?\s*(?P<table>{_KEY})\s*\]\]?|(?P<key>{_KEY})[ \t]*=)")
_VALUE_TOKEN = re.compile(rf"(?P<string>{_STRING})|#[^\n]*|[\[\]{{}}\n]", re.DOTALL)
_PARTS = re.compile(_PART)


def parse_toml(text: str, file: str) -> tuple[Any, Locator]:
    try:
        return tomli.loads(text), _Index(text).locate
    except tomli.TOMLDecodeError as error:
        cause = f"not valid TOML: {error.msg}{odd_space(text, error.pos)}"
        raise InvalidInput([Problem(file, error.lineno, cause)]) from None
    except ValueError as error:
        raise InvalidInput([Problem(file, None, f"not valid TOML: {error}")]) from None


def _split(key: str) -> tuple[str, ...]:
    return tuple(part.strip("\"'") for part in _PARTS.findall(key))


class _Index:
    def __init__(self, text: str) -> None:
        self._text = text

    def locate(self, keys: Sequence[str], entry: str | None) -> int:
        path = tuple(keys)
        while path and path not in self._starts:
            # Inside an inline table, which the index does not enter.
            path, entry = path[:-1], entry or path[-1]
        position = self._starts.get(path, 0)
        if entry is not None:
            strings, end = self._value(position)
            found = next((at for at, string in strings if string == entry), None)
            position = max(position, self._text.find(entry, position, end)) if found is None else found
        return self._text.count("\n", 0, position) + 1

    @cached_property
    def _starts(self) -> dict[tuple[str, ...], int]:
        starts: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        position = 0
        while statement := _STATEMENT.match(self._text, position):
            if statement["table"]:
                path = table = _split(statement["table"])
                start, position = statement.start("table"), statement.end()
            else:
                path = table + _split(statement["key"])
                start, position = statement.start("key"), self._value(statement.end())[1]
            while path and path not in starts:
                starts[path] = start
                path = path[:-1]
        return starts

    def _value(self, position: int) -> tuple[list[tuple[int, str]], int]:
        """The strings in the value that starts there, and where it ends."""
        strings, depth = [], 0
        for token in _VALUE_TOKEN.finditer(self._text, position):
            if token["string"]:
                strings.append((token.start(), token[0][1:-1].replace('\\"', '"')))
            elif token[0] == "\n" and depth == 0:
                return strings, token.end()
            else:
                depth += (token[0] in "[{") - (token[0] in "]}")
        return strings, len(self._text)
