"""Evaluates one MSBuild project with the files that it imports, as far as that needs no build.

Imports are followed at once. A property is computed only when something asks for it, so that a long shared
file costs little for each project.
"""

from collections.abc import Iterator
from typing import NamedTuple

from boundary.manifests.dotnet import msbuild_sdk as sdk
from boundary.manifests.dotnet.msbuild_conditions import Holds, judge
from boundary.manifests.dotnet.msbuild_files import Files, absolute, inside
from boundary.manifests.dotnet.msbuild_outline import Guard, Outline, Section, Step, sdk_name
from boundary.manifests.dotnet.msbuild_values import (
    CHOSEN,
    COMPUTED,
    Scope,
    Values,
    bounded,
    entries,
    expand,
    is_known,
    known_end,
)
from boundary.manifests.sources import Sources
from boundary.manifests.xmlfile import Element, load_xml
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import join, parent

_MAX_STEPS = 100_000


class TooInvolved(Exception):
    """Evaluating the project would take too long."""


class Outlines:
    """The repository's MSBuild files, each read and indexed once."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.files = Files(sources.tree)
        self._read: dict[str, Outline] = {}

    def of(self, file: str) -> Outline:
        if file not in self._read:
            self._read[file] = Outline(load_xml(self.sources, file))
        return self._read[file]


class _Part(NamedTuple):
    section: Section
    file: str
    #: Whether its file is imported.
    holds: Holds


class Item(NamedTuple):
    """An item's element, whose condition may hold."""

    element: Element
    file: str
    holds: Holds
    scope: Scope
    #: Sorts the elements of all files as MSBuild meets them.
    order: tuple[int, int]

    def values(self, name: str) -> Values:
        """All that an attribute, or metadata of either form, may expand to."""
        for key, text in self.element.attributes.items():
            if key.lower() == name:
                return expand(text, self.scope)
        for child in reversed(self.element.children):
            if child.tag.lower() == name:
                return expand(child.text, self.scope)
        return ("",)


class Evaluation:
    """Its constructor and methods raise TooInvolved or RecursionError on input that is out of all bounds."""

    def __init__(self, outlines: Outlines, file: str, solution_directories: list[str]) -> None:
        self.file, self.directory = file, parent(file)
        self.sdks = set(outlines.of(file).sdks)
        #: The files that make up the project, each with whether it is imported.
        self.read: dict[str, Holds] = {}
        #: The file that each `Import` led to, and that element's own file and line.
        self.imports: list[tuple[str, str, int]] = []
        self.gaps: list[Problem] = []
        self._outlines, self._files = outlines, outlines.files
        self._fixed: dict[str, Values] = {name: (value,) for name, value in sdk.of_project(file).items()}
        if solution_directories:
            self._fixed["solutiondir"] = tuple(f"{absolute(path)}/" for path in solution_directories)
        self._parts: list[_Part] = []
        self._judged: dict[tuple[int, Guard], Holds] = {}
        self._assigned: dict[tuple[int, int], Values] = {}
        self._steps = 0
        self._started = False
        if self.sdks:
            self._start()
        self._read_file(file, Holds.ALWAYS)
        self._finish()

    def _start(self) -> None:
        """Does what the SDK does before the project's own text."""
        if not self._started:
            self._started = True
            self._import_above("Directory.Build.props", "importdirectorybuildprops")
            self._import_above("Directory.Packages.props", "importdirectorypackagesprops")
            self._add(sdk.EARLY_DEFAULTS, self.file, Holds.ALWAYS)

    def _finish(self) -> None:
        self._start()
        packages = (
            step.element.attributes.get("Include", "").lower()
            for part in self._parts
            if part.file == self.file
            for step in part.section.items.get("packagereference", ())
        )
        if "mstest.sdk" in self.sdks or not sdk.TEST_PACKAGES.isdisjoint(packages):
            self._add(sdk.TEST_DEFAULTS, self.file, Holds.ALWAYS)
        self._add(sdk.LATE_DEFAULTS, self.file, Holds.ALWAYS)
        self._import_above("Directory.Build.targets", "importdirectorybuildtargets")

    def _import_above(self, name: str, switch: str) -> None:
        holder = self._files.above(self.directory, name)
        if holder is not None and [value.lower() for value in self.property(switch)] != ["false"]:
            self._read_file(self._files.matching(join(holder, name))[0], Holds.ALWAYS)

    def _read_file(self, file: str, holds: Holds) -> None:
        if self.read.get(file, Holds.NEVER) < holds:  # MSBuild skips a second import of a file
            self.read[file] = holds
            self._add(self._outlines.of(file), file, holds)
            if file != self.file and self._outlines.sources.is_broken(file):
                self.gaps.append(Problem(file, None, "the projects that import it may have more references"))

    def _add(self, outline: Outline, file: str, holds: Holds) -> None:
        for part in outline.parts:
            self.spend()
            # An import gets an empty part of its own, from which its text looks back.
            self._parts.append(_Part(part if isinstance(part, Section) else Section(), file, holds))
            if isinstance(part, Step) and (imported := self._holds(len(self._parts) - 1, part)):
                self._import(part.element, file, imported)

    def _import(self, element: Element, file: str, holds: Holds) -> None:
        written = element.attributes.get("Project", "").strip()
        if name := sdk_name(element.attributes.get("Sdk", "")):
            is_new = name not in self.sdks
            self.sdks.add(name)
            self._start()
            if name == sdk.ARCADE and is_new:
                self._add(sdk.ARCADE_DEFAULTS, file, holds)
            return
        values = expand(written, self._scope(file, len(self._parts), 0))
        if len(values) > 1:  # a build takes only one of them
            holds = min(holds, Holds.SOMETIMES)
        for entry in dict.fromkeys(entry for value in values for entry in entries(value)):
            if not is_known(entry):
                # A path that is wholly left to whoever builds is a hook for their own files.
                if entry != CHOSEN and self._may_hold_references(known_end(entry)):
                    message = f"the path of this import is computed ({written}), and it may add references"
                    self.gaps.append(Problem(file, element.line, message))
            elif (path := inside(parent(file), entry)) is not None:
                matching = self._files.matching(path)
                is_needed = holds == Holds.ALWAYS and not self._may_be_absent(path)
                if not matching and (is_needed or self._files.is_beyond_git(path)):
                    message = f"this imports {path}, which git does not list, and it may add references"
                    self.gaps.append(Problem(file, element.line, message))
                for found in matching:
                    self.imports.append((found, file, element.line))
                    self._read_file(found, holds)
            elif entry.lower().endswith(("microsoft.common.props", "microsoft.cpp.default.props")):
                self._start()

    def _may_be_absent(self, path: str) -> bool:
        """Whether a missing import is no loss: a glob, or a file that comes with others' packages."""
        for folder in lineage(parent(path)):
            name = folder.rpartition("/")[2].lower()
            if name in (".paket", "node_modules", "obj") or (
                name == "packages" and not self._files.exists(folder)
            ):
                return True
        return "*" in path

    def _may_hold_references(self, tail: str) -> bool:
        shared = (file for file in self._files.ending_in(tail) if file not in self.read)
        return any(self._files.mentions(f, b"<ProjectReference") for f in shared if not f.endswith("proj"))

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise TooInvolved

    def _scope(self, file: str, index: int, place: int, local: bool = False) -> Scope:
        """What a text in `file` sees, if it comes before this place in the part of this index."""

        def lookup(name: str) -> Values:
            self.spend()
            if name.startswith("msbuildthisfile"):
                return (sdk.of_this_file(file).get(name, COMPUTED),)
            return self._value(name, index, place)

        return Scope(self._files, parent(file) if local else self.directory, lookup)

    def _holds(self, index: int, step: Step) -> Holds:
        _, file, holds = self._parts[index]
        self.spend(1 + len(step.guards))
        for guard in step.guards:
            if (index, guard) not in self._judged:
                at = (len(self._parts), 0) if guard.place is None else (index, guard.place)
                self._judged[index, guard] = judge(guard.condition, self._scope(file, *at, guard.local))
            if not (holds := min(holds, self._judged[index, guard])):
                break
        return holds

    def property(self, name: str) -> Values:
        """All that a property may be in the end. Its name is in lower case."""
        return self._value(name, len(self._parts), 0)

    def sets(self, name: str) -> bool:
        """Whether any of its files has a value for the property, under whatever condition."""
        return any(name in part.section.properties for part in self._parts)

    def _value(self, name: str, index: int, place: int) -> Values:
        if name in self._fixed:
            return self._fixed[name]
        if name in sdk.CHOSEN_PROPERTIES:
            return (CHOSEN,)
        found: list[str] = []
        for at in range(min(index, len(self._parts) - 1), -1, -1):
            section, file, _ = self._parts[at]
            for step in reversed(section.properties.get(name, ())):
                self.spend()
                if (at == index and step.place >= place) or not (holds := self._holds(at, step)):
                    continue
                if (at, step.place) not in self._assigned:
                    self._assigned[at, step.place] = expand(
                        step.element.text, self._scope(file, at, step.place)
                    )
                found += (COMPUTED,) if holds == Holds.UNSURE else self._assigned[at, step.place]
                if holds == Holds.ALWAYS and (name != "targetframework" or any(found)):
                    return bounded(found)
        return bounded([*found, *self._unset(name, index, place)])

    def _unset(self, name: str, index: int, place: int) -> Values:
        """What a property is that nothing has set so far."""
        if name == "targetframework":  # each of several is built in turn
            listed = [entry for value in self._value(name + "s", index, place) for entry in entries(value)]
            return bounded(listed) or (CHOSEN,)
        if name in sdk.TOOLCHAIN_PATHS:
            return ("/toolchain/",)
        if name.startswith("usingmicrosoftnetsdk"):
            kind = name.removeprefix("usingmicrosoftnetsdk")
            return ("true" if (f"microsoft.net.sdk.{kind}" in self.sdks if kind else self.sdks) else "",)
        # What some projects set, the others leave empty. What none sets can only come from outside.
        return ("",) if name in sdk.SDK_PROPERTIES or name in self._files.tags else (CHOSEN,)

    def items(self, kind: str, only_outward: bool = False) -> Iterator[Item]:
        """The elements for a kind of item, in order. Its name is in lower case.

        `only_outward` passes over those that plainly name nothing outside the project's directory.
        """
        for index, (section, file, _) in enumerate(self._parts):
            for step in section.items.get(kind, ()):
                written = step.element.attributes.get("Include", "")
                if only_outward and ".." not in written and "$(" not in written:
                    continue
                if holds := self._holds(index, step):
                    yield Item(step.element, file, holds, self.final_scope(file), (index, step.place))

    def final_scope(self, file: str) -> Scope:
        return self._scope(file, len(self._parts), 0)
