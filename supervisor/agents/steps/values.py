"""Taking text out of events, in which any value may be missing or of the wrong type."""

import re
from typing import Any

from supervisor.journal.logs import without_colours

Event = dict[str, Any]

_TITLE_WIDTH = 160
_LINE_ENDS = re.compile("\r\n?|[\u2028\u2029]")
#: JSON can spell what a terminal would obey, and halves of characters, which UTF-8 cannot encode.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def string(value: object, *keys: str) -> str:
    """The value itself, or with `keys` the first of these fields that holds text. Empty for anything else."""
    candidates = [value.get(key) for key in keys] if keys and isinstance(value, dict) else [value]
    return next((each for each in candidates if each and isinstance(each, str)), "")


def objects(value: object) -> list[Event]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def content(value: object) -> str:
    """The text of a string or of a list of blocks. A block without text, such as an image, is only named."""
    blocks = (string(block, "text") or f"({string(block, 'type')})" for block in objects(value))
    return string(value) or "\n".join(blocks)


def printable(text: str) -> str:
    """Without colour codes, control characters, or blank lines around it."""
    return _UNPRINTABLE.sub("\ufffd", _LINE_ENDS.sub("\n", without_colours(text))).lstrip("\n").rstrip()


def headline(text: str) -> str:
    """The first line, with '…' if there is more."""
    first, more, _ = printable(text).strip().partition("\n")
    first = first.replace("\t", " ").rstrip() + (" …" if more else "")
    return first if len(first) <= _TITLE_WIDTH else first[: _TITLE_WIDTH - 1] + "…"
