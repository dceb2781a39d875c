"""Adding to an `ownership.yaml` by inserting text, so that every byte of the user's stays."""

import codecs
import re
from collections.abc import Sequence

import yaml

from boundary.drift import Drift
from boundary.ownership import NamedCheck, Owner
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import check_lines, owner_lines, scalar
from boundary.problems import InvalidInput

_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "utf-8"),
)


def add_to(data: bytes, drift: Drift) -> bytes | None:
    """The file's bytes, with what the drift adds inserted.

    None if the file's shape leaves no safe place, as when the list to extend is shared by an alias.
    """
    mark, encoding = next(pair for pair in _ENCODINGS if data.startswith(pair[0]))
    try:
        editor = _Editor(data[len(mark) :].decode(encoding))
        owners = _entries(editor.root)["owners"]
        used: dict[str, list[str]] = {}
        for name, other in drift.dependencies:
            used.setdefault(name, []).append(other)
        by_name = _entries(owners)
        lists = [(by_name[name], "depends_on", others) for name, others in used.items()]
        for name, new in drift.patterns.items():
            lists.append((by_name[name], "paths", [pattern.text for pattern in new.paths]))
            lists.append((by_name[name], "except", [pattern.text for pattern in new.excepted]))
        # New keys come last, or one could land inside the list that ends its owner.
        for owner, key, items in sorted(lists, key=lambda entry: entry[1] not in _entries(entry[0])):
            editor.extend(owner, key, items)
        editor.add_owners(owners, drift.owners)
        if drift.checks:
            editor.add_checks(_entries(editor.root)["checks"], drift.checks)
        editor.extend(editor.root, "discard", [pattern.text for pattern in drift.lock_files])
        edited = mark + editor.result().encode(encoding)
        return (
            edited if parse_ownership(edited).spec == drift.applied_to(parse_ownership(data).spec) else None
        )
    except (yaml.YAMLError, InvalidInput, KeyError):
        return None


def _entries(mapping: yaml.Node) -> dict[str, yaml.Node]:
    return {key.value: value for key, value in mapping.value}


def _flow(items: Sequence[object]) -> str:
    return f"[{', '.join(scalar(str(item)) for item in items)}]"


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._insertions: list[tuple[int, str]] = []
        # A tab within a line is a space to libyaml, which reads the file, but not to this parser.
        root = yaml.compose(text.replace("\t", " "), Loader=yaml.BaseLoader)
        assert root  # the file has been read, and has owners
        self.root: yaml.Node = root

    def result(self) -> str:
        pieces, done = [], 0
        for index, text in sorted(self._insertions, key=lambda insertion: insertion[0]):
            pieces += [self._text[done:index], text]
            done = index
        return "".join(pieces) + self._text[done:]

    def extend(self, mapping: yaml.Node, key: str, items: list[str]) -> None:
        if not items:
            return
        node, words = _entries(mapping).get(key), list(map(scalar, items))
        if node is None:
            self._add_entry(mapping, f"{key}: {_flow(items)}", [f"{key}: {_flow(items)}"])
        elif isinstance(node, yaml.ScalarNode) and not node.value:
            self._insertions.append((node.end_mark.index, f" {_flow(items)}"))
        elif isinstance(node, yaml.ScalarNode):
            self._insertions += [
                (node.start_mark.index, "["),
                (node.end_mark.index, f", {', '.join(words)}]"),
            ]
        elif self._is_flow(node):
            self._add_inline(node, ", ".join(words))
        else:
            first = node.value[0].start_mark
            dash = self._text[first.index - first.column : first.index]
            self._add_lines(node, [dash + word for word in words])

    def add_owners(self, mapping: yaml.Node, owners: dict[str, Owner]) -> None:
        for name, owner in owners.items():
            keys = (("paths", owner.paths), ("except", owner.excepted), ("depends_on", owner.depends_on))
            inline = ", ".join(f"{key}: {_flow(values)}" for key, values in keys if values)
            self._add_entry(
                mapping, f"{scalar(name)}: {{{inline}}}", [row[2:] for row in owner_lines(name, owner)]
            )

    def add_checks(self, mapping: yaml.Node, checks: dict[str, NamedCheck]) -> None:
        for name, check in checks.items():
            keys = (("owner", check.owner), ("paths", check.paths))
            inputs = "".join(f", {key}: {_flow(values)}" for key, values in keys if values)
            inline = f"{scalar(name)}: {{run: {scalar(check.run)}{inputs}}}"
            self._add_entry(mapping, inline, [row[2:] for row in check_lines(name, check)])

    def _add_entry(self, mapping: yaml.Node, inline: str, lines: list[str]) -> None:
        if self._is_flow(mapping):
            self._add_inline(mapping, inline)
        else:
            indent = " " * mapping.value[0][0].start_mark.column
            self._add_lines(mapping, [indent + line for line in lines])

    def _add_inline(self, node: yaml.Node, text: str) -> None:
        if node.value:
            self._insertions.append((self._end(self._last(node)), f", {text}"))
        else:
            self._insertions.append((node.end_mark.index - 1, text))

    def _add_lines(self, node: yaml.Node, lines: list[str]) -> None:
        """Inserts lines after the one on which the node ends, so a comment there stays where it is."""
        found = re.compile(r"[\r\n]|\Z").search(self._text, self._end(node))
        assert found
        self._insertions.append((found.start(), "".join(self._newline + line for line in lines)))

    def _end(self, node: yaml.Node) -> int:
        # A block's own end mark lies past the comments that follow it.
        while isinstance(node, yaml.CollectionNode) and not self._is_flow(node):
            node = self._last(node)
        return len(self._text[: node.end_mark.index].rstrip("\r\n"))

    @staticmethod
    def _last(node: yaml.Node) -> yaml.Node:
        last: yaml.Node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return last

    @staticmethod
    def _is_flow(node: yaml.Node) -> bool:
        return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)
