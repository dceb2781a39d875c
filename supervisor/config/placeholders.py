"""An item's names, and putting them into a map's output and prompt. Commands are in `templates`."""

import json
import posixpath
import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"(?<!\$)\{(item|output|name|stem|dir)\}")


def names_of(item: str) -> dict[str, str]:
    folder, name = posixpath.split(item)
    return {"item": item, "name": name, "stem": posixpath.splitext(name)[0], "dir": folder or "."}


def variable(placeholder: str) -> str:
    return f"SUPERVISE_{placeholder.upper()}"


def in_text(template: str, names: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: names[found[1]], template)


def as_line(name: str) -> str:
    """The name as one line of text: quoted if it could pass for more."""
    return name if name.isprintable() else json.dumps(name)


def in_prompt(template: str, names: Mapping[str, str]) -> str:
    return in_text(template, {key: as_line(name) for key, name in names.items()})
