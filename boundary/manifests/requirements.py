"""pip's requirements files, as far as they install something by its path."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from boundary.manifests.sources import Locator, Sources
from boundary.tree import join, parent, resolve

_COMMENT = r"(^|\s)#.*"
_INCLUDE = r"""(?:-r|--requirement[=\s])\s*["']?([^"']+)"""
_PATH = r"""(?:-e|--editable[=\s]|[^@]+@(?=\s*(?:file:|\.)))?\s*["']?(?:file:)?([^"'#;\[]+)"""


def _parse(text: str, file: str) -> tuple[Any, Locator]:
    """Each entry by the line on which it starts."""
    entries, start, entry = {}, 1, ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        entry += re.sub(_COMMENT, "", line)
        if entry.endswith("\\"):
            entry = entry[:-1]
        else:
            entries[start], start, entry = entry.strip(), number + 1, ""
    return {"entries": entries}, lambda keys, entry: 1


def installed_paths(sources: Sources, directory: str) -> Iterator[tuple[str | None, str, int | None]]:
    """Each path, with the file and line that name it. None stands for a file that cannot be read."""
    names = sources.tree.names_in(directory)
    files = [join(directory, name) for name in names if fnmatchcase(name, "*requirements*.txt")]
    for file in files:  # grows: one includes another
        if (source := sources.load(file, _parse)).broken:
            yield None, file, None
        for line, entry in source.data.get("entries", {}).items():
            if included := re.match(_INCLUDE, entry):
                other = None if "://" in entry else resolve(parent(file), included[1])
                if other and other not in sources.tree:
                    yield None, file, line
                elif other and other not in files:
                    files.append(other)
            elif (path := _path(directory, entry)) is not None:
                yield path, file, line


def _path(directory: str, entry: str) -> str | None:
    """Where an entry leads from the directory in which pip is run, whichever file holds it."""
    written = found[1].strip() if (found := re.match(_PATH, entry)) else ""
    # A bare word is a name, unless it is editable.
    is_path = written.startswith(".") or "/" in written or entry.startswith(("-e", "--editable", "file:"))
    return resolve(directory, unquote(written)) if written and is_path else None
