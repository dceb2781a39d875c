"""Commands for uv, Poetry and PDM, and for Python without a manager."""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from boundary.commands.shell import Commands, from_root, mentions
from boundary.graph import Graph
from boundary.manifests.protocol import Group
from boundary.manifests.sources import Source, Sources
from boundary.manifests.tomlfile import parse_toml
from boundary.tree import Tree, below, join, parent


class _Manager(NamedTuple):
    install: str
    update_lock: str
    #: The options that add an extra and a dependency group to the install.
    extra: str
    group: str


_MANAGERS = {
    "uv": _Manager("uv sync --all-packages", "uv lock", "--extra", "--group"),
    "poetry": _Manager("poetry install", "poetry lock", "--extras", "--with"),
    "pdm": _Manager("pdm install", "pdm lock --update-reuse", "--group", "--group"),
}
_TEST_FILE = re.compile(r"(\A|/)(test_[^/]*|[^/]*_test)\.py\Z")
# A plugin brings pytest with it.
_PYTEST = re.compile(r"\s*pytest(?![a-z0-9])", re.IGNORECASE)
_USUAL_NAMES = ("test", "tests", "testing", "dev")


def python_commands(tree: Tree, graph: Graph, group: Group) -> Commands:
    tool = _tool(group)
    if tool is None:
        return (
            Commands()
            if _installed_from_above(graph, group)
            else Commands(check=_tests(tree, group, "python3"))
        )
    manager, sources = _MANAGERS[tool], Sources(tree)
    check = _tests(tree, group, f"{tool} run python")
    options: list[str] = []
    # PDM installs the groups that its lock file names, and refuses any other.
    if check and not (tool == "pdm" and join(group.root, "pdm.lock") in tree):
        for directory in (group.root, *group.members):
            manifest = sources.load(join(directory, "pyproject.toml"), parse_toml)
            options += _option_for_pytest(manifest, tool)
    return Commands(" ".join([manager.install, *dict.fromkeys(options)]), manager.update_lock, check)


def _tool(group: Group) -> str | None:
    return next((file.rpartition("/")[2].removesuffix(".lock") for file in group.lock_files), None)


def _installed_from_above(graph: Graph, group: Group) -> bool:
    """Whether the group is a path dependency of an enclosing project, whose tests include the group's."""
    around = {
        other.root
        for other in graph.groups
        if other.ecosystem == "python" and _tool(other) and group.root.startswith(join(other.root, ""))
    }
    return any(edge.source in around and edge.target == group.root for edge in graph.edges)


def _tests(tree: Tree, group: Group, python: str) -> str | None:
    tests = [path for path in below(tree.paths, group.root) if _TEST_FILE.search(path)]
    if not tests:
        return None
    manifests = (join(directory, "pyproject.toml") for directory in (group.root, *group.members))
    if any(mentions(tree, path, b"pytest") for path in manifests) or not mentions(
        tree, tests[0], b"TestCase"
    ):
        return f"{python} -m pytest"
    folders = {parent(from_root(group, path)) for path in tests}
    start = f" -s {shlex.quote(folder)}" if len(folders) == 1 and (folder := folders.pop()) else ""
    return f"{python} -m unittest discover{start}"


def _option_for_pytest(manifest: Source, tool: str) -> list[str]:
    """What the install must be told in order to bring pytest, if it would not by itself."""
    manager = _MANAGERS[tool]
    choices = [(name, manager.extra) for name in _extras_with_pytest(manifest)]
    for name in _groups_with_pytest(manifest):
        if _is_default(manifest, tool, name):
            return []
        choices.append((name, manager.group))
    always = [
        manifest.get("project", "dependencies"),
        manifest.get("tool", "uv", "dev-dependencies"),
        manifest.get("tool", "poetry", "dev-dependencies"),
    ]
    if not choices or any(map(_names_pytest, always)):
        return []
    usual = (choice for name in _USUAL_NAMES for choice in choices if choice[0] == name)
    name, option = next(usual, choices[0])
    return [f"{option} {shlex.quote(name)}"]


def _names_pytest(requirements: Any) -> bool:
    """Whether pytest is in a list of requirements, or in Poetry's table of them."""
    return isinstance(requirements, list | dict) and any(
        isinstance(text, str) and _PYTEST.match(text) for text in requirements
    )


def _extras_with_pytest(manifest: Source) -> Iterator[str]:
    for keys in (("project", "optional-dependencies"), ("tool", "poetry", "extras")):
        yield from (name for name, listed in manifest.table(*keys).items() if _names_pytest(listed))


def _groups_with_pytest(manifest: Source) -> list[str]:
    groups = manifest.table("tool", "pdm", "dev-dependencies") | manifest.table("dependency-groups")
    found = [name for name, listed in groups.items() if _names_pytest(listed)]
    for name in manifest.table("tool", "poetry", "group"):
        if _names_pytest(manifest.get("tool", "poetry", "group", name, "dependencies")):
            found.append(name)
    for included in found:  # grows
        found += [name for name in groups if name not in found and _includes(groups[name], included)]
    return found


def _includes(requirements: Any, group: str) -> bool:
    return isinstance(requirements, list) and any(
        isinstance(item, dict)
        and canonicalize_name(str(item.get("include-group"))) == canonicalize_name(group)
        for item in requirements
    )


def _is_default(manifest: Source, tool: str, group: str) -> bool:
    if tool != "uv":
        return manifest.get("tool", tool, "group", group, "optional") is not True
    defaults = manifest.get("tool", "uv", "default-groups")
    return defaults == "all" or group in (defaults if isinstance(defaults, list) else ["dev"])
