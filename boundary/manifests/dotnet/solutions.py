"""The solutions and projects of a repository, which project belongs where, and which `dotnet` can build."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from boundary.manifests.dotnet.msbuild import Outlines
from boundary.manifests.dotnet.msbuild_files import fold, inside
from boundary.manifests.dotnet.msbuild_project import Project, Use
from boundary.manifests.dotnet.slnfile import load_filter, load_solution
from boundary.manifests.sources import Sources
from boundary.manifests.xmlfile import Element
from boundary.patterns import lineage
from boundary.tree import NameTable, Tree, join, parent

_TRAVERSAL = "dirs.proj"


class Solutions:
    """Projects and solutions are named by the paths of their files."""

    def __init__(self, sources: Sources, manifests: Iterable[str], workspace_files: Iterable[str]) -> None:
        self._sources = sources
        self._outlines = Outlines(sources)
        self.files = self._outlines.files
        #: The projects in each directory. One of a rarer kind joins when a solution turns out to need it.
        self.projects_in = _by_directory(sources.tree, manifests)
        self._solutions = _by_directory(sources.tree, workspace_files)
        #: For each project, those that a solution builds before it.
        self.built_after: dict[str, list[Use]] = {}
        self._members: dict[str, list[str]] = {}
        self._taken: set[str] = set()
        self._listed: dict[str, list[str]] = {}
        self._solution_directories: dict[str, list[str]] = {}
        self._projects: dict[str, Project] = {}

    def project(self, file: str) -> Project:
        if file not in self._projects:
            self._projects[file] = Project(self._outlines, file, self._solution_directories.get(file, []))
        return self._projects[file]

    def top(self, file: str) -> Element:
        return self._outlines.of(file).top

    def is_there(self, file: str) -> bool:
        """Whether the project's file exists, though it may be broken."""
        self._outlines.of(file)
        return not self._sources.is_gone(file)

    def named_in(self, directory: str, endings: tuple[str, ...]) -> list[str]:
        tree = self._sources.tree
        paths = (join(directory, name) for name in tree.names_in(directory) if name.endswith(endings))
        return [path for path in paths if path in tree]

    def solutions_in(self, directory: str) -> list[str]:
        return self._solutions.get(directory, [])

    def members(self, directory: str) -> list[str]:
        """The projects that the directory's solutions list, and those that these refer to in turn.

        References are not followed to a project that an earlier solution has, which is a package already.
        """
        if directory not in self._members and (solutions := self.solutions_in(directory)):
            listed = [project for file in solutions for project in self.listed(file)]
            listed += (project for kept in self._filters(directory).values() for project in kept)
            self._members[directory] = members = []
            for file in self._with_references(listed, self._taken):
                if _is_traversal(file):  # it is no package, so nothing else would tell of these
                    self._sources.warnings += self.project(file).gaps
                elif self.is_there(file):
                    members.append(file)
                    if file not in self.projects_in.setdefault(parent(file), []):
                        self.projects_in[parent(file)].append(file)
        return self._members.get(directory, [])

    def _with_references(self, projects: list[str], seen: set[str]) -> list[str]:
        """The projects, and all that they refer to beyond `seen`, to which they are added."""
        found = list(dict.fromkeys(projects))
        seen.update(found)
        for file in found:  # grows
            for use in self.project(file).references:
                if use.path not in seen:
                    seen.add(use.path)
                    found.append(use.path)
        return found

    def listed(self, solution: str) -> list[str]:
        if solution not in self._listed:
            self._listed[solution] = [solution] if _is_traversal(solution) else list(self._read(solution))
        return self._listed[solution]

    def _read(self, solution: str) -> Iterator[str]:
        directory = parent(solution)
        for written, line, after in load_solution(self._sources, solution):
            # A web site has a directory or an address in place of a project file.
            if not written.lower().endswith("proj") or (path := inside(directory, written)) is None:
                continue
            if not (found := self.files.matching(path)) and not self.files.is_beyond_git(path):
                self._sources.warn_of_missing(path, solution, line)
            for file in found:
                if directory not in self._solution_directories.setdefault(file, []):
                    self._solution_directories[file].append(directory)
                self.built_after.setdefault(file, []).extend(
                    Use(earlier, "build", solution, entry.line)
                    for entry in after
                    for earlier in self._projects_at(directory, [entry.path])
                )
                yield file

    def _filters(self, directory: str) -> dict[str, list[str]]:
        """The projects that each of the directory's solution filters keeps."""
        filters = {}
        for file in self.named_in(directory, (".slnf",)):
            solution, kept = load_filter(self._sources, file)
            if found := self.files.file(inside(directory, solution)):
                filters[file] = self._projects_at(parent(found), kept)
        return filters

    def _projects_at(self, directory: str, written: list[str]) -> list[str]:
        paths = filter(None, (inside(directory, path) for path in written))
        return [file for path in paths for file in self.files.matching(path)]

    @cached_property
    def _directories(self) -> dict[str, str]:
        return {fold(directory): directory for directory in self.projects_in}

    def holder(self, path: str) -> str | None:
        """The directory of the innermost project that the path lies in, whatever its case."""
        return next(
            (self._directories[d] for d in lineage(fold(parent(path))) if d in self._directories), None
        )

    def buildable(self, directory: str) -> dict[str, list[str]]:
        """The fewest files there that have `dotnet` build all that it can, each with the projects it builds.

        A filter stands in for a solution that also has projects for Windows or phones. Below a solution there
        are none, since what it leaves out is not meant to be built with the rest.
        """
        if directory and any(map(self.solutions_in, lineage(parent(directory)))):
            return {}
        self.members(directory)
        offers = {file: self.listed(file) for file in self.solutions_in(directory) if self._is_whole(file)}
        offers |= self._filters(directory)
        if not self.solutions_in(directory):
            offers |= {file: [file] for file in self.projects_in.get(directory, ())}
        needs = {file: self._with_references(projects, set()) for file, projects in offers.items()}
        chosen: dict[str, list[str]] = {}
        built: set[str] = set()
        for file in sorted(needs, key=lambda file: (-len(needs[file]), file.endswith(".slnf"), file)):
            if not built.issuperset(needs[file]) and all(
                self.project(p).builds_anywhere for p in needs[file]
            ):
                chosen[file] = needs[file]
                built.update(needs[file])
        return chosen

    def _is_whole(self, solution: str) -> bool:
        """Whether a fresh clone has every project that the solution lists."""
        return _is_traversal(solution) or len(self.listed(solution)) == len(
            load_solution(self._sources, solution)
        )


def _by_directory(tree: Tree, names: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for directory, name, _ in NameTable(dict.fromkeys(names, True)).find(tree.paths):
        found.setdefault(directory, []).append(join(directory, name))
    return found


def _is_traversal(file: str) -> bool:
    return file.rpartition("/")[2] == _TRAVERSAL
