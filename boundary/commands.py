"""`setup`, `regenerate` and `check`, proposed from the package managers in use.

Every child waits on these, so one is proposed only where there is a sign that it can succeed.
"""

import re
from collections.abc import Mapping

from boundary.folders import role_of
from boundary.graph import Graph
from boundary.manifests import ECOSYSTEMS
from boundary.manifests.protocol import Group
from boundary.manifests.shell import Commands, in_each
from boundary.tree import Tree

__all__ = ["Commands", "commands_by_group", "join_commands", "managers_in", "propose_commands"]

_PROGRAMS = "|".join(re.escape(name) for ecosystem in ECOSYSTEMS.values() for name in ecosystem.programs)
_MANAGER = re.compile(rf"(?:^|[;&|(])\s*({_PROGRAMS}) ", re.M)


def propose_commands(tree: Tree, graph: Graph, discard: list[str]) -> tuple[Commands, list[str]]:
    """The commands, and the programs that they need."""
    commands = commands_by_group(tree, graph, discard)
    joined = join_commands(commands)
    unmanaged = {"python3" for it in commands.values() if (it.check or "").startswith("python3 ")}
    return joined, sorted({*managers_in("\n".join(filter(None, joined))), *unmanaged})


def commands_by_group(tree: Tree, graph: Graph, discard: list[str]) -> dict[Group, Commands]:
    """The groups that count, each with the commands to run at its root."""
    found = {}
    # Beside a workspace at the root, lone packages are examples and tools that it chose to leave out.
    led = {group.ecosystem for group in graph.groups if not group.root and group.members != [""]}
    # An example or a site often needs what only its reader has, such as a key or a published version.
    real = [group for group in graph.groups if role_of(group.root)[0] not in ("examples", "docs")]
    for group in sorted(real or graph.groups, key=lambda group: (group.root, group.ecosystem)):
        if group.root and group.ecosystem in led:
            continue
        ecosystem = ECOSYSTEMS[group.ecosystem]
        commands = ecosystem.commands(tree, graph, group)
        if not f"{group.root}{commands.check}".isprintable():
            continue  # a name that is not UTF-8 cannot be written in YAML
        locks = [file for file in group.lock_files if file in tree or ecosystem.needs_lock_file]
        if not any(file in discard for file in locks):
            commands = commands._replace(regenerate=None)
        found[group] = commands
    return found


def join_commands(by_group: Mapping[Group, Commands]) -> Commands:
    """Commands for the repository's root that run those of each group in turn."""
    steps: dict[str, dict[str, list[str]]] = {key: {} for key in Commands._fields}
    for group, commands in by_group.items():
        for key, command in commands._asdict().items():
            if command:
                steps[key].setdefault(command, []).append(group.root)
    return Commands(
        *(" && ".join(in_each(*item) for item in step.items()) or None for step in steps.values())
    )


def managers_in(command: str) -> list[str]:
    """The package managers that a shell command starts. Other programs may come with `setup`."""
    return sorted(set(_MANAGER.findall(command)))
