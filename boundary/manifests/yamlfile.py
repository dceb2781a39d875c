"""YAML manifests. Every scalar is text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from boundary.manifests.simple_yaml import Lines, parse_simple_yaml
from boundary.manifests.sources import Locator


def parse_yaml_file(text: str, file: str) -> tuple[Any, Locator]:
    if simple := parse_simple_yaml(text):
        return simple[0], partial(_look_up, simple[1])
    return parse_any_yaml(text, file)


def _look_up(lines: Lines, keys: Sequence[str], entry: str | None) -> int:
    """The line of the innermost key that is there, or else of the first."""
    starts = (tuple(keys[:length]) for length in range(len(keys), 0, -1))
    return next(filter(None, map(lines.get, starts)), None) or next(iter(lines.values()), 1)


def parse_any_yaml(text: str, file: str) -> tuple[Any, Locator]:
    from boundary.yamlnodes import parse_yaml

    # Tags and duplicate keys are for the file's own tool to object to.
    root = parse_yaml(text, file, [])
    return {} if root.value is None else _plain(root), partial(_locate, root)


def _plain(node: Any) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.value.items()}
    return [_plain(child) for child in node.value] if isinstance(node.value, list) else node.value


def _locate(node: Any, keys: Sequence[str], entry: str | None) -> int:
    for key in keys:
        if not isinstance(node.value, dict) or key not in node.value:
            break
        node = node.value[key]
    return int(node.key_line or node.line)
