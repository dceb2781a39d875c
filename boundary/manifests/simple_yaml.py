"""The YAML that workspace files mostly keep to, read without PyYAML, which is slow to import.

That is ASCII with one entry to a line: nested mappings, and lists of scalars. All else is left to PyYAML.
"""

import re
from typing import Any, NamedTuple

_PLAIN = r"""(?!\.\.\.)[\w./^~$](?:[!-9;-~]|:(?=[!-~])|\ +(?=[!"$-9;-~]))*"""
_SCALAR = rf"""'[ -&(-~]*'|"[ !#-\[\]-~]*"|{_PLAIN}"""
_LINE = re.compile(
    rf"""(?P<indent>\ *)
    (?: (?: - | (?P<key>{_SCALAR}): ) (?: \ + (?P<value>{_SCALAR}|\{{\}}|\[\]) )? \ * )?
    (?: (?<![^ ]) \#[ -~]* )?""",
    re.ASCII | re.VERBOSE,
)
_SPECIAL = ("null", "Null", "NULL", "~", "'<<'", '"<<"')
# Well within what YAML allows a key, and what `parse_yaml` allows a file.
_MAX_LINE, _MAX_LINES, _MAX_DEPTH = 500, 10_000, 10

#: The line of each key, by the keys that lead to it.
Lines = dict[tuple[str, ...], int]


class _Block(NamedTuple):
    indent: int
    keys: tuple[str, ...]
    entries: Any


def parse_simple_yaml(text: str) -> tuple[dict[str, Any], Lines] | None:
    """The data and the line of each key, or None if the text needs a real parser."""
    blocks = [_Block(0, (), {})]
    lines: Lines = {}
    bare: str | None = None  # the key on the line before, if that had no value
    for number, line in enumerate(text.split("\n"), 1):
        if number > _MAX_LINES or len(line) > _MAX_LINE or not (found := _LINE.fullmatch(line)):
            return None
        if line.lstrip()[:1] in ("", "#"):
            continue
        indent, key, value = len(found["indent"]), found["key"], found["value"]
        block = _enter(blocks, indent, bare, is_list=key is None)
        if block is None or key in _SPECIAL or value in _SPECIAL or not (key or value):
            return None
        if key is None:
            block.entries.append(_value(value))
        elif (key := _value(key)) in block.entries:
            return None
        else:
            block.entries[key], lines[*block.keys, key] = value and _value(value), number
        bare = None if value else key
    return blocks[0].entries, lines


def _enter(blocks: list[_Block], indent: int, bare: str | None, is_list: bool) -> _Block | None:
    """Opens or closes blocks for the next entry, and gives the one that takes it, if any does."""
    outer = blocks[-1]
    # A list may stand as far left as its key.
    if bare is not None and (indent >= outer.indent if is_list else indent > outer.indent):
        outer.entries[bare] = [] if is_list else {}
        blocks.append(_Block(indent, (*outer.keys, bare), outer.entries[bare]))
    while blocks and (blocks[-1].indent, isinstance(blocks[-1].entries, list)) != (indent, is_list):
        blocks.pop()
    return blocks[-1] if 0 < len(blocks) <= _MAX_DEPTH else None


def _value(text: str) -> Any:
    return {} if text == "{}" else [] if text == "[]" else text[1:-1] if text[0] in "'\"" else text
