"""Which files a tool call is about to change, in the words of each agent program."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_PATH_KEYS = ("file_path", "filePath", "notebook_path")
_PATCH_KEYS = ("command", "patchText")
_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to):(.*)$", re.MULTILINE)


class Edit(NamedTuple):
    #: Absolute, with links and '..' still in it.
    path: str
    #: A link that is removed is itself the change. Any other edit goes through it.
    removes: bool = False


def named_paths(arguments: object) -> list[str]:
    """The files of an edit tool's call, as it spells them."""
    if not isinstance(arguments, dict):
        return []
    patches = (text for key in _PATCH_KEYS if isinstance(text := arguments.get(key), str))
    names = [name for key in _PATH_KEYS if isinstance(name := arguments.get(key), str)]
    return [*names, *(name.strip() for text in patches for _, name in _HEADER.findall(text))]


def edits_of(arguments: dict[str, Any], cwd: str) -> Iterator[Edit]:
    for key in _PATH_KEYS:
        if name := arguments.get(key):
            path = os.path.join(cwd, os.path.expanduser(name))
            # Text cannot be replaced in a missing file. Gemini CLI then looks for the file that was meant.
            if os.path.lexists(path) or not (arguments.get("old_string") or arguments.get("oldString")):
                yield Edit(path)
    for key in _PATCH_KEYS:
        headers = _HEADER.findall(arguments.get(key) or "")
        for number, (kind, name) in enumerate(headers, 1):
            is_moved = number < len(headers) and headers[number][0] == "Move to"
            yield Edit(os.path.join(cwd, name.strip()), kind == "Delete File" or is_moved)
