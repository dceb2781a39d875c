"""Changelogs and folders of changesets, which any task may have to add to. They are known by name."""

import re

from boundary.filekinds import is_code_or_manifest
from boundary.graph import Graph
from boundary.patterns import Pattern
from boundary.tree import Tree, below, join, parent

_CHANGELOG = re.compile(
    r"(?i:(?:change[-_]?log|changes|history|news|release[-_]?notes|releases)\.(?:mdx?|rst|txt|adoc))"
    r"|CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS"
)
_CHANGESET_FOLDERS = (
    *(".changeset", ".changes", ".changelog", ".chloggen", ".nx/version-plans", ".yarn/versions"),
    *("changelog.d", "changelog", "changelogs", "changes", "newsfragments", "news", "releasenotes"),
)


def changelog_patterns(tree: Tree, graph: Graph) -> list[Pattern]:
    """Those at the root, in its docs, and at the top of a package."""
    places = {"", "doc", "docs", *(package.path for package in graph.packages)}
    siblings: dict[tuple[str, str], list[str]] = {}
    for path in tree.paths:
        directory, _, name = path.rpartition("/")
        if directory in places and _CHANGELOG.fullmatch(name):
            siblings.setdefault((parent(directory) if directory else "/", name), []).append(path)
    patterns = [
        Pattern((*Pattern.for_path(above).segments, "*", name))
        if len(paths) > 1
        else Pattern.for_path(paths[0])
        for (above, name), paths in siblings.items()
    ]
    for folder in (join(place, name) for place in ("", "doc", "docs") for name in _CHANGESET_FOLDERS):
        patterns += _changesets(folder, below(tree.paths, folder))
    return sorted(patterns, key=lambda pattern: pattern.text)


def _changesets(folder: str, files: list[str]) -> list[Pattern]:
    # Where the tool keeps its settings among the entries, those are Markdown.
    if files and (folder == ".changeset" or join(folder, "config.json") in files):
        return [Pattern.parse(f"{folder}/**/*.md")]
    return [Pattern.parse(folder)] if files and not any(map(is_code_or_manifest, files)) else []
