"""Gradle builds, in Groovy and Kotlin. Scripts are followed as far as they are certain, and never run.

Both branches of a project's own `if` count, and a constraint is no edge. Computed includes, and a script that
is missing or cannot be read, give unknown edges. The parser is our own: tree-sitter-groovy 0.1.2 rejects most
real scripts, and tree-sitter-kotlin 1.1.0 hangs on a file that ends in an annotation.

Its accuracy was measured on kafka, retrofit, mockito, okhttp, nowinandroid, detekt, spring-framework,
grpc-java, micrometer and ktor, against Gradle 9's projects and model-labelled edges, less those of kind
`import`. The missed edges are ktor's, which a plugin adds under a computed condition. They are marked as
unknown.
"""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundary.manifests import protocol
from boundary.manifests.places import Place, stands_alone
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.shell import Commands, from_root, mentions
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, below, join, parent
from boundary.words import abridged

if TYPE_CHECKING:
    from boundary.graph import Graph
    from boundary.manifests.gradle.model import Build, Project

_SHARED = (
    "buildSrc",
    "gradle.properties",
    "gradlew",
    "gradlew.bat",
    "settings.gradle",
    "settings.gradle.kts",
)
_APP_FRAMEWORKS = (b'"react-native"', b'"expo"', b'"@capacitor/', b'"cordova-android"', b'"@nativescript/')


def _is_app_shell(tree: Tree, directory: str) -> bool:
    """Whether it lies in the `android` of a Flutter or React Native package, whose own tools drive it."""
    return any(
        join(parent(above), "pubspec.yaml") in tree
        or any(mentions(tree, join(parent(above), "package.json"), word) for word in _APP_FRAMEWORKS)
        for above in lineage(directory)
        if above.rpartition("/")[2] == "android"
    )


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        from boundary.manifests.gradle.builds import Builds

        self._tree = sources.tree
        self._directories = set(directories)
        self._builds = Builds(sources)
        #: The projects in each directory, with their builds. It is rare for there to be two.
        self._projects: dict[str, list[tuple[Project, Build]]] = {}
        self._members: dict[str, list[str]] = {}

    def is_package(self, directory: str) -> bool:
        return directory in self._directories and directory in self.members(directory)

    def name(self, directory: str) -> str | None:
        for project, _ in self._projects.get(directory, ()):
            return project.path if project.parent else project.name or None
        return None

    def _nested(self, root: str) -> list["Build"]:
        """The build, and those that it includes from below its own directory."""
        builds = self._builds.composite(self._builds.at(root))
        return [build for build in builds if root in lineage(build.directory)]

    def members(self, directory: str) -> list[str]:
        if directory not in self._members:
            found = self._members[directory] = []
            is_build = not _is_app_shell(self._tree, directory) and not self._builds.is_flat_project(
                directory
            )
            for build in self._nested(directory) if is_build else ():
                for project in self._builds.packages(build):
                    here = self._projects.setdefault(str(project.directory), [])
                    if (project, build) not in here:
                        here.append((project, build))
                    found.append(str(project.directory))
        return self._members[directory]

    def _findings(self, directory: str, group: Group) -> Iterator[Reference | Problem]:
        for project, build in self._projects.get(directory, ()):
            yield from self._builds.followed(build).gaps
            yield from project.gaps
            yield from project.references
            yield from self._builds.resolve(project, build, self._builds.at(group.root))

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        return (found for found in self._findings(directory, group) if isinstance(found, Reference))

    def gaps(self, directory: str, group: Group) -> Iterator[Problem]:
        from boundary.manifests.gradle.model import MAY_HIDE

        projects = [project for project, _ in self._projects.get(directory, ())]
        findings = list(self._findings(directory, group))
        gaps = (found for found in reversed(findings) if isinstance(found, Problem))
        yield from {(gap.file, gap.message): gap for gap in gaps}.values()  # the first of each kind
        sure = {directory, *(found.target for found in findings if isinstance(found, Reference))}
        doubts = [use for project in projects for use in project.doubts if use.target not in sure]
        reached = [use for project in projects for use in project.reaches]
        covered = self._closure(directory, group, {use.target for use in reached})
        for uses, message in (
            (doubts, "a computed condition decides on the dependency on {}"),
            (
                [use for use in reached if use.target not in covered],
                "this uses {} but declares no dependency",
            ),
        ):
            if uses:
                targets = abridged(list(dict.fromkeys(use.target or "." for use in uses)), 3)
                yield Problem(uses[0].file, uses[0].line, message.format(targets) + MAY_HIDE)

    def _closure(self, directory: str, group: Group, wanted: set[str]) -> set[str]:
        """The packages that this one depends on, directly or not, until all the wanted are among them."""
        found, seen = [directory], {directory}
        for package in found:
            if wanted <= seen:
                break
            new = {reference.target for reference in self.references(package, group)} - seen
            found += new
            seen |= new
        return seen

    def outputs(self, directory: str, group: Group) -> list[str]:
        found = [join(group.root, ".gradle"), join(directory, "build")]
        for _, build in self._projects.get(directory, ()):
            found.append(join(build.directory, ".gradle"))
            if self._tree.has_directory(plugins := join(build.directory, "buildSrc")):
                found += [join(plugins, ".gradle"), join(plugins, "build")]
        return list(dict.fromkeys(found))

    def lock_files(self, root: str) -> list[str]:
        locks = [join(member, "gradle.lockfile") for member in self.members(root)]
        return [file for file in (*locks, join(root, "settings-gradle.lockfile")) if file in self._tree]

    def configuration(self, root: str) -> Iterator[str]:
        members = set(self.members(root))
        homes = {above for member in members for above in lineage(member)}
        for build in self._nested(root):
            if build.directory != root and build.directory in members:
                continue  # its own owner has its settings
            yield from (join(build.directory, name) for name in _SHARED)
            folder = join(build.directory, "gradle")
            yield from (
                (join(folder, name) for name in self._tree.names_in(folder)) if folder in homes else [folder]
            )
            for script in sorted(self._builds.followed(build).scripts):
                if folder not in lineage(script) and members.isdisjoint(set(lineage(script)) - {root}):
                    yield script


def _stands_alone(place: Place) -> bool:
    return "buildSrc" not in place.names and stands_alone(place)


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    from boundary.manifests.gradle.builds import Builds

    wrapper = all(join(group.root, file) in tree for file in ("gradlew", "gradle/wrapper/gradle-wrapper.jar"))
    start = f"{'./gradlew' if wrapper else 'gradle'} --no-daemon --console=plain"
    builds = Builds(Sources(tree))
    top = builds.at(group.root)
    checks, members = [], set(group.members)
    for build in builds.composite(top):
        folders = [str(p.directory) for p in builds.packages(build) if p.directory in members]
        files = [file for folder in folders for file in below(tree.paths, join(folder, "src"))]
        if build is not top and not any("/src/test/" in file or "Test/" in file for file in files):
            continue  # whatever uses it builds it
        if not any(file.endswith(ECOSYSTEM.source_suffixes) for file in files):
            continue
        words = (
            [start] if build is top else [start, "-p", shlex.quote(f"./{from_root(group, build.directory)}")]
        )
        if any(file.endswith(".kt") for file in files):  # Kotlin's compiler has a daemon of its own
            words.append("-Pkotlin.compiler.execution.strategy=in-process")
        # Kotlin Multiplatform has no task called `test`.
        checks.append(" ".join([*words, "check" if any("src/commonMain/" in f for f in files) else "test"]))
    locked = [p for p in top.root.family() if join(p.directory or "", "gradle.lockfile") in group.lock_files]
    tasks = [shlex.quote(f"{project.path.rstrip(':')}:dependencies") for project in locked]
    regenerate = f"{start} --quiet {' '.join(tasks)} --write-locks" if tasks else None
    return Commands(None, regenerate, " && ".join(checks) or None)


ECOSYSTEM = Ecosystem(
    __name__,
    "build.gradle",
    workspace_files=("settings.gradle", "settings.gradle.kts"),
    source_suffixes=(".java", ".kt", ".groovy", ".scala"),
    other_manifests=("build.gradle.kts",),
    settings=r"buildSrc|gradle\.properties|gradlew(\.bat)?",
    stands_alone=_stands_alone,
    contention="is one Gradle project cache: {} wait for its lock",
    commands=_commands,
    programs=("gradle",),
)
