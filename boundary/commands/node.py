"""Commands for npm, pnpm, Yarn and Bun."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from boundary.commands.shell import Commands, from_root, in_each, mentions
from boundary.graph import Graph
from boundary.manifests.jsonfile import parse_jsonc
from boundary.manifests.npm import Reader
from boundary.manifests.protocol import Group
from boundary.manifests.sources import Source, Sources
from boundary.tree import Tree, join, resolve
from boundary.waves import arrange


class _Manager(NamedTuple):
    program: str
    install: str
    update_lock: str
    #: Runs the script {} in every member that has it, if the manager can.
    everywhere: str | None
    #: The same with dependencies first, if the manager can.
    in_order: str | None


_NPM_EVERYWHERE = "npm run {} --workspaces --if-present"
_PNPM_EVERYWHERE = "pnpm -r --if-present run {}"
_BUN_EVERYWHERE = "bun run --filter '*' {}"
# With CI set, pnpm and Yarn refuse to touch the lock file unless they are told otherwise.
_MANAGERS = {
    "npm": _Manager(
        "npm", "npm install", "npm install --package-lock-only --ignore-scripts", _NPM_EVERYWHERE, None
    ),
    "pnpm": _Manager(
        "pnpm",
        # Without a terminal to ask at, it would give up where it has to replace node_modules.
        "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
        "pnpm install --lockfile-only --no-frozen-lockfile",
        _PNPM_EVERYWHERE,
        _PNPM_EVERYWHERE,
    ),
    "yarn": _Manager(
        "yarn",
        "yarn install --non-interactive",
        "yarn install --non-interactive --ignore-scripts",
        _NPM_EVERYWHERE,
        None,
    ),
    "bun": _Manager("bun", "bun install", "bun install --lockfile-only", _BUN_EVERYWHERE, _BUN_EVERYWHERE),
}
_BERRY = _Manager(
    "yarn",
    "yarn install --no-immutable",
    "yarn install --mode=update-lockfile",
    "yarn workspaces foreach --all run {}",
    "yarn workspaces foreach --all --topological-dev run {}",
)
_CHECKS = ("test", "check", "typecheck")
_ENTRY_POINTS = ("main", "module", "types", "typings", "exports", "bin")


def node_commands(tree: Tree, graph: Graph, group: Group) -> Commands:
    sources = Sources(tree)
    manager = _manager(sources, group)

    def has_script(directory: str, name: str) -> bool:
        script = _manifest(sources, directory).text("scripts", name)
        return bool(script) and "no test specified" not in (script or "")

    def run(name: str, everywhere: str | None) -> str | None:
        alone = f"{manager.program} run {name}"
        if has_script(group.root, name):
            return alone
        members = [member for member in _dependencies_first(graph, group) if has_script(member, name)]
        if not members:
            return None
        if everywhere:
            return everywhere.format(name)
        return in_each(alone, [from_root(group, member) for member in members])

    build = run("build", manager.in_order)
    check = next(filter(None, (run(name, manager.everywhere) for name in _CHECKS)), None)
    if build and check and any(_exports_build_output(sources, member) for member in group.members):
        check = f"{build} && {check}"
    return Commands(manager.install, manager.update_lock, check or build)


def _manifest(sources: Sources, directory: str) -> Source:
    return sources.load(join(directory, "package.json"), parse_jsonc)


def _manager(sources: Sources, group: Group) -> _Manager:
    tree, name = sources.tree, Reader(sources, []).manager(group.root)
    pinned = _manifest(sources, group.root).text("packageManager") or ""
    settings, lock = join(group.root, ".yarnrc.yml"), join(group.root, "yarn.lock")
    if name != "yarn" or not (
        settings in tree or re.match(r"yarn@(?!1\.)", pinned) or mentions(tree, lock, b"\n__metadata:")
    ):
        return _MANAGERS[name]
    manager = _BERRY
    if group.lock_files != [lock]:  # zero-installs, which only a whole install brings up to date
        manager = manager._replace(update_lock=f"{manager.install} --mode=skip-build")
    # Yarn 2 and 3 write lock files of versions 4 to 6, and leave `foreach` to a plugin.
    before_4 = re.match(r"yarn@[23]\.", pinned) or any(
        mentions(tree, lock, b"__metadata:\n  version: %d\n" % version) for version in (4, 5, 6)
    )
    if before_4 and not mentions(tree, settings, b"plugin-workspace-tools"):
        manager = manager._replace(everywhere=None, in_order=None)
    return manager


def _dependencies_first(graph: Graph, group: Group) -> list[str]:
    uses: dict[str, list[str]] = {member: [] for member in group.members}
    for edge in graph.edges:
        # An import may be a test's, and close a cycle that the build does not have.
        if edge.kind != "import" and edge.source in uses and edge.target in uses:
            uses[edge.source].append(edge.target)
    return [member for wave in arrange(uses).waves for member in wave]


def _exports_build_output(sources: Sources, directory: str) -> bool:
    """Whether an entry point is a file that the repository does not hold."""
    manifest, paths = _manifest(sources, directory), sources.tree.paths
    for entry in _strings([manifest.get(key) for key in _ENTRY_POINTS]):
        # It may leave out its extension, or end in a wildcard.
        if start := resolve(directory, entry.partition("*")[0]):
            index = bisect_left(paths, start)
            if index == len(paths) or not paths[index].startswith(start):
                return True
    return False


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
