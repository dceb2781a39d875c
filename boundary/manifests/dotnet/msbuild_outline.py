"""One MSBuild file, indexed so that every project which imports it can look up only what it needs."""

from collections.abc import Iterator
from typing import NamedTuple

from boundary.manifests.xmlfile import Element

_MAX_BRANCHES = 100


class Guard(NamedTuple):
    """A condition, and the place in its file at which it is judged. Places count up from the top."""

    condition: str
    #: None for that of an item, which is judged once all properties are set.
    place: int | None
    #: Whether `Exists` starts from the file's own directory, and not from the project's.
    local: bool = False


class Step(NamedTuple):
    """A property, an item or an import."""

    element: Element
    place: int
    guards: tuple[Guard, ...]


class Section:
    """What a file says between two imports. Names are in lower case, since MSBuild ignores theirs."""

    def __init__(self) -> None:
        self.properties: dict[str, list[Step]] = {}
        self.items: dict[str, list[Step]] = {}


class Outline:
    def __init__(self, top: Element) -> None:
        self.top = top
        #: Sections, and the imports between them.
        self.parts: list[Section | Step] = []
        #: The elements by which a target adds a project reference, or builds a project, while the build runs.
        self.late: list[Element] = []
        named = [
            *top.attributes.get("Sdk", "").split(";"),
            *(e.attributes.get("Name", "") for e in top.all("Sdk")),
        ]
        self.sdks = [sdk_name(name) for name in named if name.strip()]
        self._place = 0
        self._read(top, ())

    def _guarded(
        self, element: Element, guards: tuple[Guard, ...], is_item: bool = False
    ) -> tuple[Guard, ...]:
        self._place += 1
        if not (condition := element.attributes.get("Condition", "").strip()):
            return guards
        local = element.tag in ("PropertyGroup", "ImportGroup", "Import")
        return (*guards, Guard(condition, None if is_item else self._place, local))

    def _read(self, holder: Element, guards: tuple[Guard, ...]) -> None:
        for element in holder.children:
            own = self._guarded(element, guards, element.tag == "ItemGroup")
            if element.tag in ("PropertyGroup", "ItemGroup"):
                self._read_group(element, own)
            elif element.tag == "Import":
                self.parts.append(Step(element, self._place, own))
            elif element.tag == "ImportGroup":
                self._read(element, own)
            elif element.tag == "Choose":
                self._read_choice(element, guards)
            elif element.tag == "Target":
                self.late += _late(element)

    def _read_group(self, group: Element, guards: tuple[Guard, ...]) -> None:
        section = self.parts[-1] if self.parts else None
        if not isinstance(section, Section):
            self.parts.append(section := Section())
        table = section.items if group.tag == "ItemGroup" else section.properties
        for element in group.children:
            own = self._guarded(element, guards, group.tag == "ItemGroup")
            table.setdefault(element.tag.lower(), []).append(Step(element, self._place, own))

    def _read_choice(self, choice: Element, guards: tuple[Guard, ...]) -> None:
        """A branch is taken if its condition holds where the choice begins, and no earlier one does."""
        place = self._place
        for count, branch in enumerate(choice.children):
            condition = branch.attributes.get("Condition", "").strip() or "true"
            self._read(branch, (*guards, Guard(condition, place)))
            if count < _MAX_BRANCHES:
                guards = (*guards, Guard(f"!({condition})", place))


def _late(target: Element) -> Iterator[Element]:
    yield from (item for item in target.all("ItemGroup", "ProjectReference") if "Include" in item.attributes)
    yield from target.all("MSBuild")


def sdk_name(written: str) -> str:
    """An SDK's name without its version."""
    return written.partition("/")[0].strip().lower()
