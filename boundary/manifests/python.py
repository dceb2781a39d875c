"""pyproject.toml, with uv workspaces and the path dependencies of uv, Poetry, PDM and Hatch."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from boundary.manifests.globs import select
from boundary.manifests.protocol import Group, Kind, Reference
from boundary.manifests.sources import Source, Sources
from boundary.manifests.tomlfile import parse_toml
from boundary.tree import join, resolve

_Keys = tuple[str, ...]

_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
# Build backends expand these before PEP 508 applies.
_LOCAL_URL = re.compile(
    r"(?:@\s*|\A-e\s+|\A)(?:file:///\$\{PROJECT_ROOT\}/|\{root:uri\}/|file:(?!/)|(?=\.\.?/))([^\s#;\[]+)"
)
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@lru_cache(maxsize=4096)
def _requirement(text: str) -> Requirement | None:
    try:
        return Requirement(_TEMPLATE.sub("0", text))
    except InvalidRequirement:
        return None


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


class Reader:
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
            join(directory, f) in self._sources.tree for f in ("setup.py", "setup.cfg")
        )

    def name(self, directory: str) -> str | None:
        manifest = self._manifest(directory)
        name = manifest.text("project", "name") or manifest.text("tool", "poetry", "name")
        return canonicalize_name(name) if name else None

    def members(self, directory: str) -> list[str]:
        manifest, at = self._manifest(directory), ("tool", "uv", "workspace")
        globs = [*manifest.strings(*at, "members"), *(f"!{g}" for g in manifest.strings(*at, "exclude"))]
        return [member for member in select(self._directories, directory, globs) if self.is_package(member)]

    def _source(self, name: str, directory: str) -> tuple[str, Any] | None:
        if directory not in self._uv_sources:
            table = self._manifest(directory).table("tool", "uv", "sources")
            self._uv_sources[directory] = {canonicalize_name(k): (directory, v) for k, v in table.items()}
        return self._uv_sources[directory].get(name)

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        manifest = self._manifest(directory)
        for keys, kind in _requirement_lists(manifest):
            for text in manifest.strings(*keys):
                targets: list[str | None] = []
                if url := _LOCAL_URL.search(text):
                    targets = [_local(directory, unquote(url[1]))]
                elif requirement := _requirement(text):
                    if not requirement.url:
                        targets = self._targets(canonicalize_name(requirement.name), kind, directory, group)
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
