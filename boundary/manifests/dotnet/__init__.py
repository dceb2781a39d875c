""".NET: solutions and MSBuild projects. A directory is one package, however many projects it holds.

A `ProjectReference` is an edge if its condition holds in some build, where a property that no file sets may
have any value. Analyzers and a solution's build order are `build` edges, and linked source is an `import`.

Its accuracy was measured on eShop, Polly, jellyfin, opentelemetry-dotnet, efcore, orleans, akka.net,
MassTransit, ShareX, Avalonia, NuGet.Client and aspire, against `dotnet sln list` and MSBuild's evaluator,
with stand-ins for SDKs from NuGet and without edges of kind `import`. The missed packages are test input.
"""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from boundary.folders import DATA_DIRECTORIES, names_tests
from boundary.manifests import protocol
from boundary.manifests.places import Place
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.shell import Commands, from_root, mentions
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, join, parent

if TYPE_CHECKING:
    from boundary.graph import Graph
    from boundary.manifests.dotnet.msbuild_project import Project
    from boundary.manifests.dotnet.solutions import Solutions

_SETTINGS = r"(?i:Directory\.(Build|Packages|Solution)\.\w+|global\.json|nuget\.config|.+\.slnf)"
_LOCK_FILE = "packages.lock.json"
#: Folders of test input, as .NET names them.
_ASSETS = r"(test[-_.]?)(assets?|data|files|projects?|apps?|cases)|assets|cases|resources|snapshots|baselines"
# MSBuild's nodes and the compiler's server would stay behind. Unlike --disable-build-servers, these
# switches are known to every SDK.
_NO_SERVERS = "-nodeReuse:false -p:UseSharedCompilation=false"


def _solutions_of(sources: Sources) -> "Solutions":
    from boundary.manifests.dotnet.solutions import Solutions

    return Solutions(sources, ECOSYSTEM.manifests, ECOSYSTEM.workspace_files)


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._solutions = _solutions_of(sources)
        self._settings: dict[str, list[str]] = {}

    def _files(self, directory: str) -> list[str]:
        return list(filter(self._solutions.is_there, self._solutions.projects_in.get(directory, ())))

    def _projects(self, directory: str) -> Iterator["Project"]:
        return map(self._solutions.project, self._files(directory))

    def is_package(self, directory: str) -> bool:
        return bool(self._files(directory))

    def name(self, directory: str) -> str | None:
        """The name of its project. Of several, the shortest, as with Shop and Shop.Tests."""
        names = (file.rpartition("/")[2].rpartition(".")[0] for file in self._files(directory))
        return min(names, key=len, default=None)

    def members(self, directory: str) -> list[str]:
        return [parent(file) for file in self._solutions.members(directory)]

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        for project in self._projects(directory):
            declared = {parent(use.path) for use in project.references}
            ordered = self._solutions.built_after.get(project.file, ())
            for path, kind, file, line in (*project.references, *ordered, *project.links):
                target = self._solutions.holder(path) if kind == "import" else parent(path)
                if target is not None and (kind != "import" or target not in declared):
                    yield Reference(target, kind, file, line)

    def gaps(self, directory: str, group: Group) -> Iterator[Problem]:
        for project in self._projects(directory):
            yield from project.gaps
            if (top := self._solutions.top(project.file)).tag not in ("Project", ""):
                message = "the top element is not <Project>, so its references are unknown"
                yield Problem(project.file, top.line, message)
            # The graph itself knows only of the directory's first manifest.
            is_first = project.file == self._solutions.projects_in[directory][0]
            if self._sources.is_broken(project.file) and not (is_first and _is_manifest(project.file)):
                yield Problem(project.file, None, "its references are unknown")

    def outputs(self, directory: str, group: Group) -> list[str]:
        return list(dict.fromkeys(path for project in self._projects(directory) for path in project.outputs))

    def lock_files(self, root: str) -> list[str]:
        """Each project has its own, and a change of one project's packages reaches those of its users."""
        tree, members = self._sources.tree, {root, *self.members(root)}
        is_shared = not root or members != {root}
        if not is_shared or not any(join(member, _LOCK_FILE) in tree for member in members):
            return []
        restored = {parent(file) for files in self._solutions.buildable(root).values() for file in files}
        return sorted(file for member in restored & members if (file := join(member, _LOCK_FILE)) in tree)

    def configuration(self, root: str) -> Iterator[str]:
        """The settings that lie above its projects. Those in a project's directory are that project's."""
        above = {holder for member in self.members(root) for holder in lineage(parent(member))}
        for directory in sorted({root, *(d for d in above if d not in self._solutions.projects_in)}):
            if directory not in self._settings:
                names = filter(re.compile(_SETTINGS).fullmatch, self._sources.tree.names_in(directory))
                self._settings[directory] = [join(directory, name) for name in names]
            yield from self._settings[directory]


def _is_manifest(file: str) -> bool:
    return file.endswith(tuple(name[1:] for name in ECOSYSTEM.manifests))


def _stands_alone(place: Place) -> bool:
    """A project is a package wherever it lies, even in another's directory, unless it is data."""
    names, outer = [name.lower() for name in place.names], place.outer
    if not DATA_DIRECTORIES.isdisjoint(names[:-1]):
        return False
    if any(place.tree.has_directory(join(d, ".template.config")) for d in lineage(place.directory) if d):
        return False
    if outer and outer.path and (outer.ecosystem != place.ecosystem or _names_tests(outer.path.split("/"))):
        return False
    if not _names_tests(names[:-1]):
        return True
    if any(re.fullmatch(_ASSETS, name) for name in names[:-1]):
        return False
    # Below a tests folder, the name tells a suite from its input. So does a solution that leaves it out.
    is_suite = _names_tests(names[-1:])
    return is_suite or not (place.left_out or (place.enclosed and _names_tests(names[:-2])))


def _names_tests(names: list[str]) -> bool:
    return any(names_tests(name) or re.search(r"(?i)(tests|\.test|\.specs)$", name) for name in names)


@lru_cache(maxsize=1)
def _solutions_in(tree: Tree) -> "Solutions":
    """Kept from one group to the next, since each project without a solution is one."""
    return _solutions_of(Sources(tree))


def _framework_choice(projects: list["Project"]) -> str | None:
    """What to tell `dotnet test`, so that it needs no Windows. None if no tests can run."""
    suites = [project.test_frameworks for project in projects if project.test_frameworks]
    if all(all(suite.values()) for suite in suites):
        return "" if suites else None
    common = [
        name for name in suites[0] if re.fullmatch(r"net\d+\.\d", name) and all(name in s for s in suites)
    ]
    return f" -f {max(common, key=lambda name: (len(name), name))}" if common else None


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    solutions = _solutions_in(tree)
    is_alone = len(solutions.named_in(group.root, ("proj", ".sln", ".slnx", ".slnf"))) == 1
    settings = solutions.files.above(group.root, "global.json")
    new_runner = settings is not None and mentions(
        tree, join(settings, "global.json"), b'"Microsoft.Testing.Platform"'
    )
    restores, checks = [], []
    for file, projects in solutions.buildable(group.root).items():
        name = from_root(group, file)
        # './' keeps a name from reading as a switch or a response file.
        target = "" if is_alone else f" {shlex.quote('./' * (name[0] in '-@') + name)}"
        restores.append(f"dotnet restore{target} -nodeReuse:false -p:RestoreLockedMode=false")
        checks.append(f"dotnet build{target} {_NO_SERVERS}")
        if (choice := _framework_choice([solutions.project(project) for project in projects])) is not None:
            option = (" --project" if file.endswith("proj") else " --solution") if target else ""
            rest = f"{option}{target} --no-build" if new_runner else f"{target} --no-build -nodeReuse:false"
            checks.append(f"dotnet test{rest}{choice}")
    return Commands(None, " && ".join(restores) or None, " && ".join(checks) or None)


ECOSYSTEM = Ecosystem(
    __name__,
    "*.csproj",
    workspace_files=("*.sln", "*.slnx", "dirs.proj"),
    source_suffixes=(".cs", ".fs", ".fsi", ".vb"),
    other_manifests=("*.fsproj", "*.vbproj", "*.shproj", "*.sqlproj"),
    settings=_SETTINGS,
    stands_alone=_stands_alone,
    commands=_commands,
    programs=("dotnet",),
)
