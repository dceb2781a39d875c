"""YAML manifests. Every scalar is text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from boundary.manifests.sources import Locator


def parse_yaml_file(text: str, file: str) -> tuple[Any, Locator]:
    from boundary.yamlnodes import parse_yaml  # most npm repositories never need PyYAML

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
