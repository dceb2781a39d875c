"""What a plan needs of one MSBuild project: what it refers to, where it builds, and whether it can."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from boundary.manifests.dotnet.msbuild import Evaluation, Item, Outlines, TooInvolved
from boundary.manifests.dotnet.msbuild_conditions import Holds
from boundary.manifests.dotnet.msbuild_files import inside
from boundary.manifests.dotnet.msbuild_items import listed
from boundary.manifests.dotnet.msbuild_sdk import LANGUAGES, TEST_PACKAGES
from boundary.manifests.dotnet.msbuild_values import (
    entries,
    expand,
    framework_family,
    is_known,
    known_end,
    known_start,
)
from boundary.manifests.protocol import Kind
from boundary.problems import Problem
from boundary.tree import join, parent

_LINKED_ITEMS = ("compile", "clcompile", "embeddedresource", "protobuf")
_NEEDS_WORKLOAD = re.compile(
    r"-(android|ios|maccatalyst|macos|tvos|tizen|windows)|^(uap|xamarin|monoandroid)", re.I
)


class Use(NamedTuple):
    """A path of the repository that a project uses, and where it says so."""

    path: str
    kind: Kind
    file: str
    line: int


class Project:
    def __init__(self, outlines: Outlines, file: str, solution_directories: list[str]) -> None:
        self.file, self.directory = file, parent(file)
        #: The other project files that it refers to.
        self.references: list[Use] = []
        #: The paths from which it takes source or a built library. They need not exist.
        self.links: list[Use] = []
        self.outputs: list[str] = []
        self.gaps: list[Problem] = []
        self._outlines, self._files = outlines, outlines.files
        self._evaluation: Evaluation | None = None
        try:
            evaluation = Evaluation(outlines, file, solution_directories)
            self.gaps += evaluation.gaps
            self._read_references(evaluation)
            self._read_targets(evaluation)
            self.links = list(self._links(evaluation))
            self.outputs = list(self._outputs(evaluation))
            self._evaluation = evaluation
        except (TooInvolved, RecursionError):
            self.gaps.append(
                Problem(file, None, "it is too involved to evaluate, so references may be missing")
            )

    def _read_references(self, evaluation: Evaluation) -> None:
        used: dict[str, dict[Kind, Use]] = {}
        # A traversal project of the older sort lists its members as ProjectFile.
        for item in (*evaluation.items("projectreference"), *evaluation.items("projectfile")):
            kind, line = _kind(item), item.element.line
            for path in self._included(evaluation, item):
                used.setdefault(path, {}).setdefault(kind, Use(path, kind, item.file, line))
            if item.holds == Holds.ALWAYS:
                for path in self._surely_named(evaluation, item, "remove"):
                    used.pop(path, None)
                for path in self._surely_named(evaluation, item, "update"):
                    if kind == "build" and path in used:
                        used[path] = {kind: next(iter(used[path].values()))._replace(kind=kind)}
        self.references = [use for uses in used.values() for use in uses.values()]

    def _included(self, evaluation: Evaluation, item: Item) -> list[str]:
        """The projects that an element adds. Whatever else it names becomes a gap or a warning."""
        values = item.values("include")
        named = {
            entry: self._matching(entry) for value in values for entry in listed(evaluation, item, value)
        }
        excluded = self._surely_named(evaluation, item, "exclude")
        found = [path for paths in named.values() for path in paths if path not in excluded]
        for entry in (entry for entry, paths in named.items() if not paths):
            if not (is_known(entry) and ("*" in entry or (found and values[1:]))):
                self._explain(item, entry)
        # A project's own reference is there to be used. A shared one may be meant for other projects.
        if found and item.holds == Holds.UNSURE and item.file != self.file:
            message = "which projects get this reference is computed, so it is missing from the plan"
            self.gaps.append(Problem(item.file, item.element.line, message))
            return []
        return found

    def _explain(self, item: Item, entry: str) -> None:
        """Tells of a reference that leads to no file, unless it plainly leads out of the repository."""
        path = inside(self.directory, entry) if is_known(entry) else None
        written, line = item.element.attributes.get("Include", ""), item.element.line
        tail = f"/{entry}" if is_known(entry) else known_end(entry)
        if any(file.lower().endswith("proj") for file in self._files.ending_in(tail)):
            message = (
                f"the reference to {written} cannot be followed, and may mean a project in this repository"
            )
            self.gaps.append(Problem(item.file, line, message))
        elif path is not None and item.holds == Holds.ALWAYS and not self._files.is_beyond_git(path):
            self._outlines.sources.warn_of_missing(path, item.file, line)

    def _matching(self, entry: str) -> list[str]:
        path = inside(self.directory, entry) if is_known(entry) else None
        return self._files.matching(path) if path else []

    def _surely_named(self, evaluation: Evaluation, item: Item, attribute: str) -> set[str]:
        """The projects that an attribute names in every build."""
        if (values := item.values(attribute)) == ("",):
            return set()
        each = (
            {path for entry in listed(evaluation, item, value) for path in self._matching(entry)}
            for value in values
        )
        return set.intersection(*each)

    def _read_targets(self, evaluation: Evaluation) -> None:
        """A target may never run, so what it says is no edge."""
        declared = {self.directory, *(parent(use.path) for use in self.references)}
        for file in evaluation.read:
            for element in self._outlines.of(file).late:
                builds = element.tag == "MSBuild"
                if builds and file != self.file:
                    continue
                written = element.attributes.get("Projects" if builds else "Include", "")
                named = [e for value in expand(written, evaluation.final_scope(file)) for e in entries(value)]
                # Targets often sort the declared references anew, or ask them for something.
                computed = not builds and any(
                    ("(" in entry or not is_known(entry)) and "ProjectReference" not in entry
                    for entry in named
                )
                if computed or any(
                    parent(p) not in declared for entry in named for p in self._matching(entry)
                ):
                    message = f"a target uses {written} while the build runs, which is missing from the plan"
                    self.gaps.append(Problem(file, element.line, message))

    def _links(self, evaluation: Evaluation) -> Iterator[Use]:
        for path, file, line in evaluation.imports:
            if not f"{self.directory}/".startswith(
                join(parent(path), "")
            ):  # what lies above is configuration
                yield Use(path, "import", file, line)
        linked = [(item, "include") for kind in _LINKED_ITEMS for item in evaluation.items(kind, True)]
        for item, name in (*linked, *((item, "hintpath") for item in evaluation.items("reference"))):
            for entry in (entry for value in item.values(name) for entry in entries(value)):
                start = known_start(entry).partition("*")[0]
                if start and item.holds > Holds.UNSURE and (found := inside(self.directory, start + "_")):
                    yield Use(found, "import", item.file, item.element.line)

    def _outputs(self, evaluation: Evaluation) -> Iterator[str]:
        def folders(name: str) -> list[str]:
            starts = (
                value if is_known(value) else _known_folder(value) for value in evaluation.property(name)
            )
            return [start for start in starts if start]

        written = folders("artifactspath")
        if not written and _is_true(evaluation, "useartifactsoutput"):
            holder = self._files.above(self.directory, "Directory.Build.props")
            yield join(self.directory if holder is None else holder, "artifacts")
        elif written or evaluation.sdks or self.file.lower().endswith(tuple(LANGUAGES)):
            written = written or [
                *(folders("outputpath") or folders("baseoutputpath") or ["bin"]),
                *(folders("baseintermediateoutputpath") or ["obj"]),
            ]
            own = join(self.directory, "bin")
            for path in filter(None, (inside(self.directory, folder) for folder in written)):
                yield own if path.startswith(own + "/") else path

    @cached_property
    def builds_anywhere(self) -> bool:
        """Whether the .NET SDK alone can build it: it needs neither Visual Studio, Windows nor a workload."""
        with suppress(TooInvolved, RecursionError):
            if (evaluation := self._evaluation) and evaluation.sdks:
                needy = all(any(map(_NEEDS_WORKLOAD.search, names)) for names in self._frameworks(evaluation))
                return not needy or _is_true(evaluation, "enablewindowstargeting")
        return self.file.lower().endswith((".shproj", ".dcproj"))  # a solution's build passes over these

    @cached_property
    def test_frameworks(self) -> dict[str, bool]:
        """The frameworks that it has tests for, each with whether they run without Windows."""
        with suppress(TooInvolved, RecursionError):
            if (evaluation := self._evaluation) and _has_tests(evaluation):
                choices = [
                    {name: _runs_anywhere(name) for name in names} for names in self._frameworks(evaluation)
                ]
                best = max(choices, key=lambda choice: (all(choice.values()), len(choice)))
                # .NET Standard cannot run, so that is a library for writing tests.
                return {} if ".NETStandard" in map(framework_family, best) else best
        return {}

    def _frameworks(self, evaluation: Evaluation) -> list[list[str]]:
        """Each list of target frameworks that a build may have."""
        values = evaluation.property("targetframeworks")
        lists = [entries(value) for value in values if known_start(value)]
        if not lists or ("" in values and evaluation.sets("targetframework")):
            lists += [[name] for name in evaluation.property("targetframework")]
        return lists


def _has_tests(evaluation: Evaluation) -> bool:
    packages = (
        name.lower() for item in evaluation.items("packagereference") for name in item.values("include")
    )
    return _is_true(evaluation, "istestproject") or not TEST_PACKAGES.isdisjoint(packages)


def _runs_anywhere(framework: str) -> bool:
    return framework_family(framework) != ".NETFramework" and not _NEEDS_WORKLOAD.search(framework)


def _is_true(evaluation: Evaluation, name: str) -> bool:
    return "true" in map(str.lower, evaluation.property(name))


def _known_folder(value: str) -> str:
    return known_start(value).replace("\\", "/").rpartition("/")[0]


def _kind(item: Item) -> Kind:
    says = {
        name: {v.lower() for v in item.values(name)} for name in ("outputitemtype", "referenceoutputassembly")
    }
    return (
        "build"
        if says["outputitemtype"] == {"analyzer"} or says["referenceoutputassembly"] == {"false"}
        else "runtime"
    )
