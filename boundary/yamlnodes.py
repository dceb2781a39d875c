"""YAML as a tree of strings with line numbers.

Scalars stay text, because YAML's own typing turns `no` into False and `10:30` into 630.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from boundary.problems import InvalidInput, Problem

MAX_DEPTH = 40
MAX_NODES = 500_000  # counted with aliases expanded, which stops an alias bomb

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE = "put single quotes round a value that starts with * ! @ [ { % or holds ': '"
_PASTED_SPACE = re.compile(r"^ *(?:-|(?:- )?[\w-]+:)?[\xa0\u2000-\u200b\u202f\u3000]", re.MULTILINE)


@dataclass(slots=True)
class Node:
    """One YAML value. `line` counts from 1. For a mapping's value, `key_line` is the line of its key."""

    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    key_line: int = 0
    size: int = 1


def parse_yaml(text: str, file: str, problems: list[Problem]) -> Node:
    """Parses the text into a tree of nodes.

    Adds duplicate keys and tags to `problems`. Raises InvalidInput if there is no tree to give.
    """
    try:
        return _Builder(text, file, problems).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        lines = text.split("\n")
        source = lines[min(line, len(lines)) - 1]
        if "\t" in source[: len(source) - len(source.lstrip())]:
            problem = Problem(file, line, "this line is indented with a tab", "YAML indents with spaces only")
        elif source.startswith("```"):
            problem = Problem(
                file, line, "this line is a Markdown fence", "keep only what lies between the fences"
            )
        elif pasted := _PASTED_SPACE.search(text):
            message = f"this line is spaced with U+{ord(pasted[0][-1]):04X}, which is no space to YAML"
            problem = Problem(
                file, text.count("\n", 0, pasted.end()) + 1, message, "type plain spaces in its place"
            )
        else:
            message = ", ".join(filter(None, [error.context, error.problem]))
            problem = Problem(file, line, f"not valid YAML: {message}", f"check the indentation; {_QUOTE}")
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(0, text.find(chr(error.character)))) + 1
        problem = Problem(file, line, f"control character U+{error.character:04X}", "remove it")
    raise InvalidInput([*problems, problem])


class _Builder:
    def __init__(self, text: str, file: str, problems: list[Problem]) -> None:
        self._events = yaml.parse(text, Loader=_LOADER)
        self._file = file
        self._problems = problems
        self._anchors: dict[str, Node] = {}
        self._count = 0

    def document(self) -> Node:
        root = Node(None, 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if root.value is None:
                    root = node
                elif node.value is not None:
                    raise self._fatal(node.line, "a second YAML document starts here", "remove the '---'")
        return root

    def _fatal(self, line: int, message: str, hint: str) -> InvalidInput:
        return InvalidInput([*self._problems, Problem(self._file, line, message, hint)])

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise self._fatal(line, f"nested deeper than the limit of {MAX_DEPTH} levels", "flatten it")
        before = self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fatal(line, f"'*{event.anchor}' reads as an alias, but has no anchor", _QUOTE)
            target = self._anchors[event.anchor]
            self._grow(target.size, line)
            return Node(target.value, line, size=target.size)
        self._grow(1, line)
        if event.tag is not None:
            self._problems.append(Problem(self._file, line, f"'{event.tag}' reads as a YAML tag", _QUOTE))
        if isinstance(event, yaml.ScalarEvent):
            node = Node(None if not event.style and event.value in _NULLS else event.value, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(self._children(depth), line)
        else:
            node = Node(self._mapping(self._children(depth)), line)
        node.size = self._count - before
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _grow(self, nodes: int, line: int) -> None:
        self._count += nodes
        if self._count > MAX_NODES:
            message = f"more than the limit of {MAX_NODES:,} values, with aliases expanded"
            raise self._fatal(line, message, "look for aliases that refer to other aliases")

    def _children(self, depth: int) -> list[Node]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        return children

    def _mapping(self, flat: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        inherited: dict[str, Node] = {}
        for key, value in zip(flat[::2], flat[1::2], strict=True):
            value.key_line = key.line
            if not isinstance(key.value, str):
                self._problems.append(Problem(self._file, key.line, "a key must be text", _QUOTE))
            elif key.value == "<<" and isinstance(value.value, dict | list):
                for source in value.value if isinstance(value.value, list) else [value]:
                    if isinstance(source.value, dict):
                        inherited = source.value | inherited
            elif key.value in own:
                hint = f"it is also on line {own[key.value].key_line}; keep one"
                self._problems.append(Problem(self._file, key.line, f"duplicate key '{key.value}'", hint))
            else:
                own[key.value] = value
        return inherited | own
