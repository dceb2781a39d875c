"""`setup`, `regenerate` and `check`, proposed from the package managers in use.

Every child waits on these, so one is proposed only where there is a sign that it can succeed.
"""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from boundary.graph import Graph
from boundary.manifests.jsonfile import parse_json
from boundary.manifests.protocol import Group
from boundary.manifests.sources import Sources
from boundary.tree import Tree, below, join

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# How each installs, updates its lock file, and runs a script in every member that has it.
_NODE = {
    "npm": (
        "npm install",
        "npm install --package-lock-only --ignore-scripts",
        "npm run {} --workspaces --if-present",
    ),
    "pnpm": (
        "pnpm install",
        "pnpm install --lockfile-only --no-frozen-lockfile",
        "pnpm -r --if-present run {}",
    ),
    "yarn": ("yarn install", "yarn install --ignore-scripts", "npm run {} --workspaces --if-present"),
    "berry": ("yarn install", "yarn install --mode=update-lockfile", "yarn workspaces foreach --all run {}"),
    "bun": ("bun install", "bun install --lockfile-only", "bun run --filter '*' {}"),
}
_NODE_SCRIPTS = ("test", "check", "typecheck", "build")
_PYTHON = {
    "uv.lock": ("uv sync --all-packages", "uv lock", "uv run "),
    "poetry.lock": ("poetry install", "poetry lock", "poetry run "),
    "pdm.lock": ("pdm install", "pdm lock --update-reuse", "pdm run "),
}
_MANAGER = re.compile(r"(?:^|[;&|(])\s*(npm|pnpm|yarn|bun|cargo|go|dart|flutter|melos|uv|poetry|pdm) ", re.M)
_PYTHON_TEST = re.compile(r"(\A|/)(test_[^/]*|[^/]*_test)\.py\Z")


class Commands(NamedTuple):
    setup: str | None = None
    regenerate: str | None = None
    check: str | None = None


def propose_commands(tree: Tree, graph: Graph, discard: list[str]) -> tuple[Commands, list[str]]:
    """The commands, and the programs that they need."""
    steps: dict[str, dict[str, list[str]]] = {key: {} for key in Commands._fields}
    # Beside a workspace at the root, lone packages are examples and tools that it chose to leave out.
    led = {group.ecosystem for group in graph.groups if not group.root and group.members != [""]}
    for group in sorted(graph.groups, key=lambda group: (group.root, group.ecosystem)):
        if group.root and group.ecosystem in led:
            continue
        commands = _PROPOSERS[group.ecosystem](tree, group)
        if not f"{group.root}{commands.check}".isprintable():
            continue  # a name that is not UTF-8 cannot be written in YAML
        if not any(file in tree and file in discard for file in group.lock_files):
            commands = commands._replace(regenerate=None)
        for key, command in commands._asdict().items():
            if command:
                steps[key].setdefault(command, []).append(group.root)
    programs = {command.split()[0] for step in steps.values() for command in step}
    joined = (" && ".join(_in_each(*item) for item in step.items()) or None for step in steps.values())
    return Commands(*joined), sorted(programs)


def managers_in(command: str) -> list[str]:
    """The package managers that a shell command starts. Other programs may come with `setup`."""
    return sorted(set(_MANAGER.findall(command)))


def _in_each(command: str, directories: list[str]) -> str:
    if directories == [""]:
        return command
    # './' keeps a name such as '-' from meaning something else to cd.
    words = [
        shlex.quote(f"./{directory}" if directory[:1] == "-" else directory or ".")
        for directory in directories
    ]
    if len(words) == 1:
        return f"(cd {words[0]} && {command})"
    return f'for d in {" ".join(words)}; do (cd "$d" && {command}) || exit 1; done'


def _mentions(tree: Tree, path: str, word: bytes) -> bool:
    try:
        return path in tree and word in (tree.read(path) or b"")
    except OSError:
        return False


def _inside(group: Group) -> list[str]:
    """The members, from the group's root."""
    return [member.removeprefix(group.root).lstrip("/") for member in group.members]


def _npm(tree: Tree, group: Group) -> Commands:
    sources = Sources(tree)

    def has_script(directory: str, name: str) -> bool:
        script = sources.load(join(directory, "package.json"), parse_json).text("scripts", name)
        return bool(script) and "no test specified" not in (script or "")

    manager = next(filter(None, (_NODE_LOCKS.get(f.rpartition("/")[2]) for f in group.lock_files)), "npm")
    pinned = sources.load(join(group.root, "package.json"), parse_json).text("packageManager") or ""
    berry = join(group.root, ".yarnrc.yml") in tree or re.match(r"yarn@(?!1\.)", pinned)
    setup, regenerate, everywhere = _NODE["berry" if manager == "yarn" and berry else manager]
    for name in _NODE_SCRIPTS:
        if has_script(group.root, name):
            return Commands(setup, regenerate, f"{manager} run {name}")
        if any(has_script(member, name) for member in group.members):
            return Commands(setup, regenerate, everywhere.format(name))
    return Commands(setup, regenerate)


def _cargo(tree: Tree, group: Group) -> Commands:
    return Commands(None, "cargo update --workspace", "cargo test --workspace")


def _go(tree: Tree, group: Group) -> Commands:
    # Not `go mod tidy`: it may rewrite go.mod, which is not the supervisor's to change unasked.
    targets = (shlex.quote(f"./{join(member, '...')}") for member in _inside(group))
    return Commands(None, "go mod download", f"go test {' '.join(targets)}")


def _pub(tree: Tree, group: Group) -> Commands:
    flutter = any(_mentions(tree, join(member, "pubspec.yaml"), b"sdk: flutter") for member in group.members)
    tool = "flutter" if flutter else "dart"
    fetch = "melos bootstrap" if join(group.root, "melos.yaml") in tree else f"{tool} pub get"
    alone = group.members == [group.root] and tree.has_directory(join(group.root, "test"))
    return Commands(fetch, fetch, f"{tool} test" if alone else f"{tool} analyze")


def _python(tree: Tree, group: Group) -> Commands:
    locks = (_PYTHON.get(file.rpartition("/")[2]) for file in group.lock_files)
    setup, regenerate, prefix = next(filter(None, locks), (None, None, ""))
    python = f"{prefix}python" if prefix else "python3"
    files = below(tree.paths, group.root)
    tests = [path for path in files if _PYTHON_TEST.search(path)]
    if not tests:
        return Commands(setup, regenerate)
    manifests = (join(directory, "pyproject.toml") for directory in (group.root, *group.members))
    if not any(_mentions(tree, path, b"pytest") for path in manifests) and _mentions(
        tree, tests[0], b"TestCase"
    ):
        folders = {path.removeprefix(group.root).lstrip("/").rpartition("/")[0] for path in tests}
        start = f" -s {shlex.quote(folder)}" if len(folders) == 1 and (folder := folders.pop()) else ""
        return Commands(setup, regenerate, f"{python} -m unittest discover{start}")
    return Commands(setup, regenerate, f"{python} -m pytest")


_PROPOSERS: dict[str, Callable[[Tree, Group], Commands]] = {
    "npm": _npm,
    "cargo": _cargo,
    "go": _go,
    "pub": _pub,
    "python": _python,
}
