"""pyproject.toml, with uv workspaces and the path dependencies of uv, Poetry, PDM and Hatch."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from boundary.manifests import protocol
from boundary.manifests.globs import select
from boundary.manifests.parsers import parse_toml
from boundary.manifests.protocol import Ecosystem, Group, Kind, Reference
from boundary.manifests.shell import Commands, from_root, mentions
from boundary.manifests.sources import Source, Sources
from boundary.problems import Problem
from boundary.tree import Tree, below, join, parent, resolve

if TYPE_CHECKING:
    from packaging.requirements import Requirement

    from boundary.graph import Graph

_Keys = tuple[str, ...]

_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
# Build backends expand these before PEP 508 applies.
_LOCAL_URL = re.compile(
    r"(?:@\s*|\A-e\s+|\A)(?:file:///\$\{PROJECT_ROOT\}/|\{root:uri\}/|file:(?!/)|(?=\.\.?/))([^\s#;\[]+)"
)
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@lru_cache(maxsize=4096)
def _requirement(text: str) -> "Requirement | None":
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(_TEMPLATE.sub("0", text))
    except InvalidRequirement:
        return None


def normal_name(name: str) -> str:
    """A name as PEP 503 compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _local(directory: str, path: Any) -> str | None:
    return resolve(directory, path) if isinstance(path, str) and not path.endswith(_ARCHIVES) else None


def _tables(spec: Any) -> list[dict[str, Any]]:
    """The tables of a dependency's source, which may be a list of alternatives, each with a marker."""
    return [option for option in (spec if isinstance(spec, list) else [spec]) if isinstance(option, dict)]


def _requirement_lists(manifest: Source) -> Iterator[tuple[_Keys, Kind]]:
    hooks = ("tool", "hatch", "metadata", "hooks")
    for at in [("project",), *((*hooks, hook) for hook in manifest.table(*hooks))]:
        yield (*at, "dependencies"), "runtime"
        for extra in manifest.table(*at, "optional-dependencies"):
            yield (*at, "optional-dependencies", extra), "optional"
    for groups in (("dependency-groups",), ("tool", "pdm", "dev-dependencies")):
        for name in manifest.table(*groups):
            yield (*groups, name), "dev"
    yield ("tool", "uv", "dev-dependencies"), "dev"
    yield ("build-system", "requires"), "build"


def _hatch_environment_lists(manifest: Source) -> Iterator[_Keys]:
    """The keys under which Hatch's environments list their dependencies.

    Hatch installs these itself, so only a path leads into the repository.
    """
    for name in manifest.table("tool", "hatch", "envs"):
        yield "tool", "hatch", "envs", name, "dependencies"
        yield "tool", "hatch", "envs", name, "extra-dependencies"


def _poetry_tables(manifest: Source) -> Iterator[tuple[_Keys, Kind]]:
    yield ("tool", "poetry", "dependencies"), "runtime"
    yield ("tool", "poetry", "dev-dependencies"), "dev"
    for name in manifest.table("tool", "poetry", "group"):
        yield ("tool", "poetry", "group", name, "dependencies"), "dev"


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = directories
        self._uv_sources: dict[str, dict[str, tuple[str, Any]]] = {}

    def _manifest(self, directory: str) -> Source:
        return self._sources.load(join(directory, "pyproject.toml"), parse_toml)

    def is_package(self, directory: str) -> bool:
        manifest = self._manifest(directory)
        if manifest.broken or "project" in manifest.data or manifest.get("tool", "poetry"):
            return True
        return manifest.exists and any(
            join(directory, f) in self._sources.tree for f in ECOSYSTEM.manifest_parts
        )

    def name(self, directory: str) -> str | None:
        manifest = self._manifest(directory)
        name = manifest.text("project", "name") or manifest.text("tool", "poetry", "name")
        return normal_name(name) if name else None

    def members(self, directory: str) -> list[str]:
        manifest, at = self._manifest(directory), ("tool", "uv", "workspace")
        globs = [*manifest.strings(*at, "members"), *(f"!{g}" for g in manifest.strings(*at, "exclude"))]
        return [member for member in select(self._directories, directory, globs) if self.is_package(member)]

    def _source(self, name: str, directory: str) -> tuple[str, Any] | None:
        if directory not in self._uv_sources:
            table = self._manifest(directory).table("tool", "uv", "sources")
            self._uv_sources[directory] = {normal_name(k): (directory, v) for k, v in table.items()}
        return self._uv_sources[directory].get(name)

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        manifest = self._manifest(directory)
        for keys, kind in _requirement_lists(manifest):
            for text in manifest.strings(*keys, among_tables=True):  # a group may include another
                targets: list[str | None] = []
                if url := _LOCAL_URL.search(text):
                    targets = [_local(directory, unquote(url[1]))]
                elif requirement := _requirement(text):
                    if not requirement.url:
                        targets = self._targets(normal_name(requirement.name), kind, directory, group)
                elif not text.startswith("-e "):
                    manifest.warn(keys, f"'{text}' is not a valid requirement, so it was skipped", text)
                for target in targets:
                    if target is not None:
                        yield Reference(target, kind, manifest.file, manifest.line(*keys, entry=text))
        for keys in _hatch_environment_lists(manifest):
            for text in manifest.strings(*keys):
                url = _LOCAL_URL.search(text)
                if url and (target := _local(directory, unquote(url[1]))) is not None:
                    yield Reference(target, "dev", manifest.file, manifest.line(*keys, entry=text))
        for keys, kind in _poetry_tables(manifest):
            for name, spec in manifest.table(*keys).items():
                for option in _tables(spec):
                    if (target := _local(directory, option.get("path"))) is not None:
                        how = "optional" if option.get("optional") is True else kind
                        yield Reference(target, how, manifest.file, manifest.line(*keys, name))

    def _targets(self, name: str, kind: Kind, directory: str, group: Group) -> list[str | None]:
        member = group.named[name][0] if name in group.named else None
        source = self._source(name, directory) or self._source(name, group.root)
        if source is None:
            # uv never takes a member's name from a registry, except to build with.
            return [] if kind == "build" else [member]
        base, spec = source
        return [member if o.get("workspace") is True else _local(base, o.get("path")) for o in _tables(spec)]

    def gaps(self, directory: str, group: Group) -> Iterator[Problem]:
        """The packages that only a requirements file installs by path."""
        from boundary.manifests.requirements import installed_paths

        for target, file, line in installed_paths(self._sources, directory):
            if target is None:
                yield Problem(file, line, "requirements that cannot be read may install another package")
            elif (
                target != directory
                and target in self._directories
                and target not in (reference.target for reference in self.references(directory, group))
            ):
                yield Problem(file, line, f"this installs {target or '.'}, which the pyproject.toml does not")

    def unread(self, directory: str) -> str | None:
        """What a build computes: all of a setup.py, or dependencies that are declared dynamic."""
        manifest, hooks = self._manifest(directory), ("tool", "hatch", "metadata", "hooks")
        if "project" in manifest.data and "dependencies" not in manifest.strings("project", "dynamic"):
            return None
        if manifest.get("tool", "poetry") or any(
            manifest.get(*hooks, h, "dependencies") for h in manifest.table(*hooks)
        ):
            return None
        files = (join(directory, name) for name in ECOSYSTEM.manifest_parts)
        return next((file for file in files if file in self._sources.tree), manifest.file)

    def outputs(self, directory: str, group: Group) -> list[str]:
        # The other tools keep their environments outside the project unless told otherwise.
        in_project = any(lock.endswith(("uv.lock", "pdm.lock")) for lock in self.lock_files(group.root))
        return [join(group.root, ".venv")] if in_project else []

    def lock_files(self, root: str) -> list[str]:
        tools = self._manifest(root).table("tool")
        return [
            join(root, name)
            for name, tool in _LOCK_FILES.items()
            if tool in tools or join(root, name) in self._sources.tree
        ]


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


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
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


def _installed_from_above(graph: "Graph", group: Group) -> bool:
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
        isinstance(item, dict) and normal_name(str(item.get("include-group"))) == normal_name(group)
        for item in requirements
    )


def _is_default(manifest: Source, tool: str, group: str) -> bool:
    if tool != "uv":
        return manifest.get("tool", tool, "group", group, "optional") is not True
    defaults = manifest.get("tool", "uv", "default-groups")
    return defaults == "all" or group in (defaults if isinstance(defaults, list) else ["dev"])


ECOSYSTEM = Ecosystem(
    __name__,
    "pyproject.toml",
    workspace_files=(),
    source_suffixes=(".py",),
    manifest_parts=("setup.py", "setup.cfg"),
    settings=r"(uv|ruff|poetry|pdm)\.toml|(tox|pytest|mypy)\.ini|setup\.(py|cfg)|noxfile\.py",
    commands=_commands,
    programs=tuple(_MANAGERS),
)
