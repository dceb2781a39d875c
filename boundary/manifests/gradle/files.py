"""The files that Gradle's scripts lean on: other scripts, properties, catalogs and plugins' sources."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from boundary.manifests.gradle.expressions import NOTHING, Node
from boundary.manifests.gradle.model import Build, Project
from boundary.manifests.gradle.syntax import parse_script
from boundary.manifests.sources import Locator, Sources
from boundary.manifests.tomlfile import parse_toml
from boundary.problems import Problem
from boundary.text import decode
from boundary.tree import below, join

_PROPERTY = re.compile(r"^[ \t]*([^#!\s=:][^\s=:]*)[ \t]*[=: \t][ \t]*(.*)", re.M)
# These two only choose which files are worth parsing.
_DECLARED = re.compile(
    rb"\b(?:fun|val|var|object|class)\s+(?:<[^\n(]{0,99}?>\s*)?(?:[\w.<>*?, ]{1,99}\.)?(\w+)"
)
_NAMES_PROJECTS = re.compile(
    rb"\b(?:project|findProject)(?:\s*\(| +['\"])|\bprojects\.|\b(?:sub|all|getSub)projects\b"
)
_SOURCES = (".kt", ".kts", ".java", ".groovy", ".gradle")


def _decode_leniently(data: bytes, file: str) -> str:
    """Gradle reads past a stray byte in a comment, so we do too. UTF-16 is left to its byte-order mark."""
    return decode(data if b"\0" in data else data.decode(errors="replace").encode(), file)


def script(sources: Sources, file: str) -> Node | Problem:
    """A file's statements, or what is wrong with it. One that git does not list has none."""
    source = sources.load(file, parse_script, decoder=_decode_leniently)
    if source.broken:
        return next(problem for problem in reversed(sources.warnings) if problem.file == file)
    return source.get("body") or NOTHING


def _parse_properties(text: str, file: str) -> tuple[Any, Locator]:
    pairs = _PROPERTY.findall(re.sub(r"\\\n[ \t]*", "", text))
    return {key: value.strip().replace("\\:", ":") for key, value in pairs}, lambda keys, entry: 1


def properties(sources: Sources, file: str) -> dict[str, Any]:
    return sources.load(file, _parse_properties, decoder=_decode_leniently).data


def _key(alias: str) -> str:
    return re.sub(r"[-_]", ".", alias)


def catalog(sources: Sources, file: str) -> dict[str, Any]:
    """A version catalog by accessor: 'group:name' for a library, a list for a bundle, a plugin's id."""
    source, found = sources.load(file, parse_toml), dict[str, Any]()
    for alias, entry in source.table("libraries").items():
        if isinstance(entry, dict):
            entry = entry.get("module") or f"{entry.get('group')}:{entry.get('name')}"
        found[_key(alias)] = str(entry)
    for alias in source.table("bundles"):
        found[f"bundles.{_key(alias)}"] = [found.get(_key(name)) for name in source.strings("bundles", alias)]
    for alias, entry in source.table("plugins").items():
        found[f"plugins.{_key(alias)}"] = str(entry.get("id") if isinstance(entry, dict) else entry).split(
            ":"
        )[0]
    return found


class Plugin(NamedTuple):
    project: Project
    #: A precompiled script, or else the name of a class.
    script: str | None
    class_name: str = ""


class Logic:
    """The sources of the plugins that a build can apply: those in its buildSrc and its included builds."""

    def __init__(self, sources: Sources, builds: list[Build]) -> None:
        self._sources, self._builds = sources, builds
        self._files: dict[str, Project] = {}
        for project in (project for build in builds for project in build.projects()):
            if project.directory is not None:
                files = below(sources.tree.paths, join(project.directory, "src/main"))
                # An included library may be large, and is not on the scripts' class path.
                if _makes_plugins(project) or any(
                    file.endswith((".gradle", ".gradle.kts")) for file in files
                ):
                    self._files |= dict.fromkeys(files, project)

    def provides(self, build: Build) -> bool:
        """Whether the build makes plugins."""
        return not set(self._files.values()).isdisjoint(build.projects())

    def _content(self, file: str) -> bytes:
        return self._sources.tree.read_source(file) or b""

    @cached_property
    def names_projects(self) -> bool:
        """Whether any of the sources may get hold of another project."""
        return any(_NAMES_PROJECTS.search(self._content(f)) for f in self._files if f.endswith(_SOURCES))

    @cached_property
    def unnamed(self) -> bool:
        """Whether a plugin has an id that is computed."""
        return any(name is None for build in self._builds for name, _, _ in build.plugin_classes)

    @cached_property
    def plugins(self) -> dict[str, Plugin]:
        found: dict[str, Plugin] = {}
        for file, project in self._files.items():
            folder, _, name = file.rpartition("/")
            if name.endswith((".gradle", ".gradle.kts")) and "/resources/" not in file:
                name = name.removesuffix(".kts").removesuffix(".gradle").removesuffix(".settings")
                package = re.search(rb"^package +([\w.]+)", self._content(file), re.M)
                found[f"{package[1].decode()}.{name}" if package else name] = Plugin(project, file)
            elif folder.endswith("/META-INF/gradle-plugins"):
                written = properties(self._sources, file).get("implementation-class", "")
                found[name.removesuffix(".properties")] = Plugin(project, None, written.rpartition(".")[2])
        for build in self._builds:
            for plugin, written, project in build.plugin_classes:
                if plugin:
                    found[plugin] = Plugin(project, None, written.rpartition(".")[2])
        return found

    @cached_property
    def declaring(self) -> dict[str, list[str]]:
        """For each name, the files that may declare it."""
        found: dict[str, list[str]] = {}
        for file in self._files:
            if file.endswith(".kt"):
                for name in {name.decode() for name in _DECLARED.findall(self._content(file))}:
                    found.setdefault(name, []).append(file)
            elif file.endswith((".java", ".groovy")):
                found.setdefault(file.rpartition("/")[2].partition(".")[0], []).append(file)
        return found


def _makes_plugins(project: Project) -> bool:
    marks = (
        "kotlin-dsl",
        "java-gradle-plugin",
        "groovy-gradle-plugin",
        "gradleApi",
        "com.gradle.plugin-publish",
    )
    return "buildSrc" in str(project.directory).split("/") or any(mark in project.plugins for mark in marks)
