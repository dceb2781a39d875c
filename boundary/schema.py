"""Turns a YAML file into typed structs, and notes every mistake on the way."""

import types
import typing
from collections.abc import Collection
from functools import cache
from typing import Any, Literal, TypeVar

import msgspec

from boundary.problems import BadValue, InvalidInput, Problem, suggest
from boundary.text import decode
from boundary.yamlnodes import Node, parse_yaml

T = TypeVar("T")

_INVALID: Any = object()
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
#: What other tools call our keys. They are only hinted at, never accepted.
_SYNONYMS = {
    "name": "id",
    "scope": "owner",
    "files": "paths",
    "exclude": "except",
    "script": "run",
    "cmd": "run",
    "depends_on": "needs",
    "needs": "depends_on",
    "concurrency": "jobs",
    "test": "check",
    "install": "setup",
}
#: By a struct's first key: what to show as its value, where a bare value stands for the whole struct.
_EXAMPLES = {"run": "COMMAND", "paths": "[DIRECTORY]"}
#: How many names one file's hints may be sought among, in all. Each costs some microseconds.
_HINT_EFFORT = 50_000
_fields = cache(msgspec.structs.fields)


class Document:
    """One configuration file, and the problems found in it so far."""

    def __init__(self, data: bytes, file: str, problems: list[Problem]) -> None:
        self.file = file
        self.problems = problems
        self._root = parse_yaml(decode(data, file), file, problems)
        self._hint_effort = 0

    def read(self, kind: type[T]) -> T:
        """The file as `kind`, whose fields all have defaults.

        A wrong value is noted and left at its default, so that later checks still run.
        A class with a `parse(text)` class method may serve as a field's type.
        """
        result: T = self._convert(self._root, kind, "the file")
        if result is _INVALID:
            raise InvalidInput(self.problems)
        return result

    def line(self, *keys: str | int) -> int:
        """The line of the value that `keys` lead to, or of the nearest one above it."""
        node = self._root
        for key in keys:
            if (child := _child(node, key)) is None:
                break
            node = child
        return node.key_line or node.line

    def has(self, *keys: str | int) -> bool:
        """Whether a value was written there, right or wrong."""
        node: Node | None = self._root
        for key in keys:
            node = node and _child(node, key)
        return node is not None and node.value not in (None, [], {})

    def complain(self, keys: tuple[str | int, ...], message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(self.file, self.line(*keys), message, hint))

    def unknown(self, keys: tuple[str | int, ...], kind: str, name: str, known: Collection[str]) -> None:
        """Complains of a name that is not known. Of thousands, only the first get a suggestion."""
        hint = suggest(name, known) if self._hint_effort < _HINT_EFFORT else "check its spelling"
        self._hint_effort += len(known)
        self.complain(keys, f"unknown {kind} '{name}'", hint)

    def _wrong(self, node: Node, message: str, hint: str | None) -> Any:
        self.problems.append(Problem(self.file, node.key_line or node.line, message, hint))
        return _INVALID

    def _convert(self, node: Node, kind: Any, name: str, words: tuple[str, ...] = ()) -> Any:
        """`words` are what the value may be instead of a `kind`."""
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            literals = (typing.get_args(it) for it in arguments if typing.get_origin(it) is Literal)
            words = tuple(str(word) for literal in literals for word in literal)
            return self._convert(node, _choose(node, arguments), name, words)
        if origin is tuple:
            items = node.value if isinstance(node.value, list) else [] if node.value is None else [node]
            converted = [self._convert(item, arguments[0], f"an entry of {name}") for item in items]
            if _is_struct(arguments[0]):  # keep positions, by which later checks find lines
                return tuple(arguments[0]() if item is _INVALID else item for item in converted)
            return tuple(item for item in converted if item is not _INVALID)
        if origin is dict or _is_struct(kind):
            if not isinstance(node.value, dict | None):
                hint = "write 'key: value' lines under it"
                if node is self._root:
                    keys = ", ".join(field.encode_name for field in _fields(kind))
                    hint = f"start its top-level lines with these keys: {keys}"
                elif origin is not dict and name.startswith("'"):
                    first = _fields(kind)[0].encode_name
                    if first in _EXAMPLES:
                        hint = f"write '{name[1:-1]}: {{{first}: {_EXAMPLES[first]}}}'"
                return self._wrong(node, f"{name} must be a mapping", hint)
            entries = node.value or {}
            if origin is not dict:
                return self._struct(entries, kind)
            values = {key: self._convert(child, arguments[1], f"'{key}'") for key, child in entries.items()}
            return {key: value for key, value in values.items() if value is not _INVALID}
        if node.value is None:
            return self._wrong(node, f"{name} is empty", "give it a value or remove it; '#' starts a comment")
        if not isinstance(node.value, str):
            hint = "put single quotes round text that starts with [ or {, or holds ': '"
            return self._wrong(node, f"{name} must be a single value", hint)
        try:
            return _scalar(node.value, kind, name, words)
        except BadValue as error:
            return self._wrong(node, error.message, error.hint)

    def _struct(self, entries: dict[str, Node], kind: Any) -> Any:
        fields = {field.encode_name: field for field in _fields(kind)}
        values = {}
        for key, child in entries.items():
            if key not in fields:
                meant = _SYNONYMS.get(key, key)
                self._wrong(child, f"unknown key '{key}'", suggest(meant if meant in fields else key, fields))
            elif (value := self._convert(child, fields[key].type, f"'{key}'")) is not _INVALID:
                values[fields[key].name] = value
        return kind(**values)


def _child(node: Node, key: str | int) -> Node | None:
    if isinstance(node.value, dict) and isinstance(key, str):
        return node.value.get(key)
    if isinstance(key, int):
        items = node.value if isinstance(node.value, list) else [node]
        return items[key] if key < len(items) else None
    return None


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _choose(node: Node, options: tuple[Any, ...]) -> Any:
    """The member of a union that fits how the value is written, else the first."""
    for option in options:
        if isinstance(node.value, dict) and _is_struct(option):
            return option
        if typing.get_origin(option) is Literal and node.value in typing.get_args(option):
            return option
    return options[0]


def _scalar(text: str, kind: Any, name: str, words: tuple[str, ...]) -> Any:
    if typing.get_origin(kind) is Literal:
        choices = {str(choice): choice for choice in typing.get_args(kind)}
        if text not in choices:
            raise BadValue(f"{name} cannot be '{text}'", suggest(text, choices))
        return choices[text]
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise BadValue(f"{name} cannot be '{text}'", "write true or false")
        return _BOOLEANS[text.lower()]
    if kind is int:
        if not (text.isascii() and text.isdigit() and len(text) < 16):
            hint = ", or ".join(["write a whole number, such as 2", *words])
            raise BadValue(f"{name} cannot be '{text}'", hint)
        return int(text)
    if kind is not str:
        return kind.parse(text)
    if "\0" in text:
        raise BadValue(f"{name} holds a NUL character", "remove it")
    return text
