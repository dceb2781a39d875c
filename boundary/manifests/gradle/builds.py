"""The Gradle builds of a repository, and how their projects depend on each other across builds."""

from collections.abc import Iterator
from functools import cache

from boundary.folders import DATA_DIRECTORIES
from boundary.manifests.gradle.files import Logic
from boundary.manifests.gradle.model import MAY_HIDE, Build, Module, Project
from boundary.manifests.gradle.projects import Projects
from boundary.manifests.gradle.settings import Settings, script_of
from boundary.manifests.gradle.values import HOLE
from boundary.manifests.protocol import Reference
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, below, join, parent

_NO_PROJECTS = DATA_DIRECTORIES | {"buildSrc", "src", "gradle"}


def settings_file(tree: Tree, directory: str) -> str | None:
    files = (join(directory, name) for name in ("settings.gradle", "settings.gradle.kts"))
    return next((file for file in files if file in tree), None)


class Builds:
    """Reads each build's settings when it is first asked for, and its build scripts only when they are."""

    def __init__(self, sources: Sources) -> None:
        self._sources, self._tree = sources, sources.tree
        self._builds: dict[str, Build] = {}
        self._flat: dict[str, set[str | None]] = {}
        self._followed: set[Build] = set()
        self._published: dict[Build, dict[str, list[tuple[str, Project]]]] = {}

    def at(self, directory: str) -> Build:
        if directory not in self._builds:
            build = self._builds[directory] = Build(
                directory, Project(directory.rpartition("/")[2], directory)
            )
            build.catalogs["libs"] = join(directory, "gradle/libs.versions.toml")
            if file := settings_file(self._tree, directory):
                logic = cache(lambda: self._logic(sorted(build.plugins_only)))
                settings = Settings(self._sources, build, logic)
                settings.read(file)
                unreached = settings.unreached(file)
                if (build.gaps or unreached) and (strays := self._strays(build)):
                    build.gaps += [unreached] if unreached and not build.gaps else []
                    for folder, script in strays.items():
                        _adopt(build, folder, script)
        return self._builds[directory]

    def _strays(self, build: Build) -> dict[str, str]:
        """The directories with a build script that no build has as a project, each with the script's name."""
        placed = {project.directory for project in build.projects()}
        start, found = len(join(build.directory, "")), dict[str, str]()
        for file in below(self._tree.paths, build.directory):
            directory, _, name = file.rpartition("/")
            if not name.endswith((".gradle", ".gradle.kts")) or directory in placed:
                continue
            names = directory[start:].split("/")
            inner = (above for above in lineage(directory) if len(above) > len(build.directory))
            if (
                (name.startswith("build.gradle") or self._tree.has_directory(join(directory, "src")))
                and not name.startswith("settings.")
                and not any(part in _NO_PROJECTS or part.startswith(".") for part in names)
                and not any(settings_file(self._tree, above) for above in inner)
                and (directory not in found or name.startswith("build.gradle"))
            ):
                found[directory] = name
        return dict(sorted(found.items()))

    def is_flat_project(self, directory: str) -> bool:
        """Whether it is a project of a build beside it, as `includeFlat` makes one."""
        if not directory or settings_file(self._tree, directory):
            return False
        if (above := parent(directory)) not in self._flat:
            siblings = (join(above, name) for name in self._tree.names_in(above) if not name.startswith("."))
            builds = (self.at(sibling) for sibling in siblings if settings_file(self._tree, sibling))
            self._flat[above] = {project.directory for build in builds for project in build.projects()}
        return directory in self._flat[above]

    def composite(self, build: Build, plugins: bool = True) -> list[Build]:
        """The build, and all that it includes, directly or not."""
        found = [build]
        for one in found:
            included = (self.at(d) for d in one.included if plugins or d not in one.plugins_only)
            found += [other for other in included if other not in found]
        return found

    def _logic(self, directories: list[str]) -> Logic:
        builds = {one: None for directory in directories for one in self.composite(self.at(directory))}
        return Logic(self._sources, [self.followed(build) for build in builds])

    def followed(self, build: Build) -> Build:
        """The build, with what its build scripts declare."""
        if build not in self._followed:
            self._followed.add(build)
            source = join(build.directory, "buildSrc")
            others = [d for d in build.included if d != build.directory]
            logic = self._logic([source, *others] if self._tree.has_directory(source) else others)
            # Plugins may set a group or ask for a library, which matters only if one can be substituted.
            libraries = any(
                one is not build
                and one.included.keys() - one.plugins_only
                and build.directory in one.included
                for one in self._builds.values()
            ) or any(not logic.provides(self.at(d)) for d in others if d not in build.plugins_only)
            Projects(self._sources, build, lambda: logic, libraries).read()
        return build

    def packages(self, build: Build) -> list[Project]:
        """The projects that have something of their own, and do not merely hold others."""

        def has_content(project: Project, directory: str) -> bool:
            if script_of(project, self._tree.__contains__) or self._tree.has_directory(
                join(directory, "src")
            ):
                return True
            return project.listed and project is not build.root and self._tree.has_directory(directory)

        return [p for p in build.projects() if p.directory is not None and has_content(p, p.directory)]

    def resolve(self, project: Project, build: Build, top: Build) -> Iterator[Reference | Problem]:
        """The project's dependencies by coordinates that lead into an included build, or may."""
        for module in project.modules:
            if (used := project.substitutes.get(module.coordinates)) and used.directory is not None:
                yield Reference(used.directory, *module[1:])
            elif found := self._substitute(module, build) or self._substitute(module, top):
                yield found

    def _substitute(self, module: Module, build: Build) -> Reference | Problem | None:
        group, _, name = module.coordinates.partition(":")
        for published, project in self._publications(build).get(name, ()):
            if project.directory is None:
                continue
            if published == group and HOLE not in group:
                return Reference(project.directory, *module[1:])
            if HOLE in published or (HOLE in group and group.strip(HOLE) in published):
                message = f"whether this means {project.directory or '.'} is computed"
                return Problem(module.file, module.line, message + MAY_HIDE)
        return None

    def _publications(self, build: Build) -> dict[str, list[tuple[str, Project]]]:
        """By name, the group and project of each module that the build takes from an included one."""
        if build not in self._published:
            found = self._published[build] = {}
            for including in self.composite(build, plugins=False):
                for directory, rules in including.included.items():
                    if directory in including.plugins_only:
                        continue
                    other = self.followed(self.at(directory))
                    pairs = [(coordinates, other.root.find(path)) for coordinates, path in rules.items()]
                    for coordinates, project in pairs or [
                        (f"{_group(p)}:{p.name}", p) for p in other.projects()
                    ]:
                        group, _, name = coordinates.partition(":")
                        if project:
                            found.setdefault(name, []).append((group, project))
        return self._published[build]


def _adopt(build: Build, directory: str, script: str) -> None:
    """Adds a project that computed settings may mean. Unless they move projects, its place gives its path."""
    names = directory[len(join(build.directory, "")) :].split("/")
    project, holder = Project(names[-1], directory, script=script), build.root
    if build.moves_projects or holder.find(":".join(names)):
        build.adopted.append(project)
        return
    for at, name in enumerate(names[:-1], 1):
        above = join(build.directory, "/".join(names[:at]))
        holder = holder.children.setdefault(name, Project(name, above, holder, listed=False))
    project.parent, holder.children[project.name] = holder, project


def _group(project: Project) -> str:
    """Its group, which is by default made of the names above it."""
    group = project.properties.get("group")
    if group is None and not project.has_unread_plugins:
        return ".".join(reversed([above.name for above in project.lineage()][1:]))
    return group if isinstance(group, str) else HOLE
