"""Putting an item's names into a map's output, prompt and commands, where they must stay text."""

import json
import posixpath
import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"(?<!\$)\{(item|output|name|stem|dir)\}")
# Enough of the shell's grammar to know whether a placeholder stands between single quotes.
_SHELL = re.compile(rf"""\\.|(?<![^\s;])#[^\n]*|["']|{_PLACEHOLDER.pattern}""", re.DOTALL)


def names_of(item: str) -> dict[str, str]:
    folder, name = posixpath.split(item)
    return {"item": item, "name": name, "stem": posixpath.splitext(name)[0], "dir": folder or "."}


def variable(placeholder: str) -> str:
    return f"SUPERVISE_{placeholder.upper()}"


def in_text(template: str, names: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: names[found[1]], template)


def as_line(name: str) -> str:
    """Quoted if it could pass for more than one line."""
    return name if name.isprintable() else json.dumps(name)


def in_prompt(template: str, names: Mapping[str, str]) -> str:
    return in_text(template, {key: as_line(name) for key, name in names.items()})


def in_argument(template: str, names: Mapping[str, str]) -> str:
    return in_text(template, {key: _not_an_option(key, name) + name for key, name in names.items()})


def in_shell(script: str, names: Mapping[str, str]) -> str:
    """Each placeholder becomes a quoted variable, so the name itself is never part of the script."""
    quote = ""

    def replace(found: re.Match[str]) -> str:
        nonlocal quote
        if key := found[1]:
            # This form is one word both inside double quotes and outside.
            word = f'{_not_an_option(key, names[key])}${{{variable(key)}+"${variable(key)}"}}'
            return f"'{word}'" if quote == "'" else word
        if found[0] in ("'", '"'):
            quote = "" if quote == found[0] else quote or found[0]
        elif quote == "'" or (quote and found[0][0] == "#"):  # then it is no escape, or no comment
            return found[0][0] + _SHELL.sub(replace, found[0][1:])
        return found[0]

    return _SHELL.sub(replace, script)


def _not_an_option(key: str, name: str) -> str:
    return "./" if name.startswith("-") and key in ("item", "output", "dir") else ""
