"""`setup`, `regenerate` and `check`, proposed from the package managers in use.

Every child waits on these, so one is proposed only where there is a sign that it can succeed.
"""

import re
import shlex
from collections.abc import Callable

from boundary.commands.node import node_commands
from boundary.commands.python import python_commands
from boundary.commands.shell import Commands, from_root, in_each, mentions
from boundary.graph import Graph
from boundary.manifests.protocol import Group
from boundary.tree import Tree, join

__all__ = ["Commands", "managers_in", "propose_commands"]

_MANAGER = re.compile(r"(?:^|[;&|(])\s*(npm|pnpm|yarn|bun|cargo|go|dart|flutter|melos|uv|poetry|pdm) ", re.M)
# Only `tidy` writes every sum that a build needs. It may rewrite go.mod too, which is its owner's to change,
# so that is put back, and `download` adds what the untidy file still asks for.
_GO_SUMS = "cp go.mod .go.mod.kept && go mod tidy -e && mv .go.mod.kept go.mod && go mod download"


def propose_commands(tree: Tree, graph: Graph, discard: list[str]) -> tuple[Commands, list[str]]:
    """The commands, and the programs that they need."""
    steps: dict[str, dict[str, list[str]]] = {key: {} for key in Commands._fields}
    # Beside a workspace at the root, lone packages are examples and tools that it chose to leave out.
    led = {group.ecosystem for group in graph.groups if not group.root and group.members != [""]}
    for group in sorted(graph.groups, key=lambda group: (group.root, group.ecosystem)):
        if group.root and group.ecosystem in led:
            continue
        commands = _PROPOSERS[group.ecosystem](tree, graph, group)
        if not f"{group.root}{commands.check}".isprintable():
            continue  # a name that is not UTF-8 cannot be written in YAML
        # A project may do without a lock file. Go cannot: it needs one with its first dependency.
        locks = [file for file in group.lock_files if file in tree or group.ecosystem == "go"]
        if not any(file in discard for file in locks):
            commands = commands._replace(regenerate=None)
        for key, command in commands._asdict().items():
            if command:
                steps[key].setdefault(command, []).append(group.root)
    joined = [" && ".join(in_each(*item) for item in step.items()) or None for step in steps.values()]
    unmanaged = {"python3" for command in steps["check"] if command.startswith("python3 ")}
    return Commands(*joined), sorted({*managers_in("\n".join(filter(None, joined))), *unmanaged})


def managers_in(command: str) -> list[str]:
    """The package managers that a shell command starts. Other programs may come with `setup`."""
    return sorted(set(_MANAGER.findall(command)))


def _cargo(tree: Tree, graph: Graph, group: Group) -> Commands:
    return Commands(None, "cargo update --workspace", "cargo test --workspace")


def _go(tree: Tree, graph: Graph, group: Group) -> Commands:
    targets = (shlex.quote(f"./{join(from_root(group, member), '...')}") for member in group.members)
    regenerate = _GO_SUMS if join(group.root, "go.mod") in tree else "go mod download"
    return Commands(None, regenerate, f"go test {' '.join(targets)}")


def _pub(tree: Tree, graph: Graph, group: Group) -> Commands:
    flutter = any(mentions(tree, join(member, "pubspec.yaml"), b"sdk: flutter") for member in group.members)
    tool = "flutter" if flutter else "dart"
    fetch = "melos bootstrap" if join(group.root, "melos.yaml") in tree else f"{tool} pub get"
    alone = group.members == [group.root] and tree.has_directory(join(group.root, "test"))
    return Commands(fetch, fetch, f"{tool} test" if alone else f"{tool} analyze")


_PROPOSERS: dict[str, Callable[[Tree, Graph, Group], Commands]] = {
    "npm": node_commands,
    "cargo": _cargo,
    "go": _go,
    "pub": _pub,
    "python": python_commands,
}
