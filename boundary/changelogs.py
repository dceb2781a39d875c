"""Changelogs and folders of changesets, which any task may have to add to. They are known by name."""

import re
from itertools import product

from boundary.filekinds import is_code_or_manifest
from boundary.graph import Graph
from boundary.patterns import Pattern
from boundary.tree import Tree, below, join, parent

_CHANGELOG = re.compile(
    r"(?i:(?:change[-_]?log|changes|history|news|release[-_]?notes|releases)\.(?:mdx?|rst|txt|adoc))"
    r"|CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS"
)
#: How such a name may end, in any case.
_TAILS = {
    "".join(letters)
    for tail in (".mdx", ".rst", ".txt", "adoc", "elog", "nges", "tory", "news", "g.md", "s.md", "y.md")
    for letters in product(*zip(tail, tail.upper(), strict=True))
}
_SETTINGS = re.compile(r"config\.(ya?ml|toml)")
_CHANGESET_FOLDERS = (
    *(".changeset", ".changes", ".changelog", ".chloggen", ".nx/version-plans", ".yarn/versions"),
    *("changelog.d", "changelog", "CHANGELOG", "changelogs", "changes"),
    *("newsfragments", "news", "releasenotes"),
)


def changelog_patterns(tree: Tree, graph: Graph) -> list[Pattern]:
    """Those at the root, in its docs, and at the top of a package."""
    places = {"", "doc", "docs", *(package.path for package in graph.packages)}
    siblings: dict[tuple[str, str], list[str]] = {}
    for path in tree.ending(_TAILS):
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
    if files and (folder == ".changeset" or join(folder, "config.json") in files):
        return [Pattern.parse(f"{folder}/**/*.md")]  # the tool's settings lie among its entries
    if not files or any(map(is_code_or_manifest, files)):
        return []
    inside = [file[len(folder) + 1 :].partition("/") for file in files]
    subfolders = sorted({name for name, slash, _ in inside if slash})
    if subfolders and any(_SETTINGS.fullmatch(name) for name, _, _ in inside):
        return [Pattern.for_path(join(folder, name)) for name in subfolders]
    return [Pattern.parse(folder)]
