"""JSON manifests. The parser keeps no positions, so a line is searched for when it is asked for."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from boundary.manifests.sources import Locator
from boundary.problems import InvalidInput, Problem

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]')


def parse_json(text: str, file: str) -> tuple[Any, Locator]:
    try:
        return json.loads(text), partial(_locate, text)
    except json.JSONDecodeError as error:
        raise InvalidInput([Problem(file, error.lineno, f"not valid JSON: {error.msg}")]) from None
    except ValueError as error:
        raise InvalidInput([Problem(file, None, f"not valid JSON: {error}")]) from None


def _locate(text: str, keys: Sequence[str], entry: str | None) -> int:
    quoted = f'"{keys[-1]}"'
    position = text.find(quoted)
    if position < 0 or text.find(quoted, position + 1) >= 0:
        position = _walk(text, list(keys))
    return text.count("\n", 0, position) + 1


def _walk(text: str, keys: list[str]) -> int:
    """The slow way, for a key that is written twice or with escapes."""
    trail: list[str | None] = []
    position = 0
    for token in _TOKEN.finditer(text):
        if token[2]:
            trail[-1] = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
            if trail == keys:
                position = token.start()
        elif token[0] in "{[":
            trail.append(None)
        elif token[0] in "}]":
            trail.pop()
    return position
