"""A pom with what it inherits: its parents, its coordinates and its properties."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, product

from boundary.manifests.maven.versions import accepts
from boundary.manifests.sources import Locator, Sources
from boundary.manifests.xmlfile import Element, load_xml
from boundary.patterns import lineage
from boundary.tree import join, parent, resolve

PLACEHOLDER = re.compile(r"\$\{([^${}]+)\}")
_DEFINITION = re.compile(r"""(?:^|\s)["']?(?:-D\s*|--define[\s=]+)([^\s=]+)=["']?([^\s"']*)""")
_MANAGEMENT = ("dependencyManagement", "dependencies", "dependency")
#: Bounds on parents, on properties that refer to each other, and on the values that profiles give one text.
_MAX_DEPTH, _MAX_LENGTH, _MAX_VALUES = 32, 1000, 16


class Pom:
    """One pom file. Maven fills in an inherited text with the heir's properties, so ask the heir."""

    def __init__(self, poms: "Poms", file: str) -> None:
        self.file, self.directory = file, parent(file)
        self.top = load_xml(poms.sources, file)
        self.declared_parent = next(self.top.all("parent"), None)
        #: The parent, if it is in the repository.
        self.parent: Pom | None = None
        #: The parts that may declare things: the project itself, and then each of its profiles.
        self.sections = [self.top, *self.top.all("profiles", "profile")]
        self._poms = poms
        self._values: dict[str, list[str]] = {}

    def inherit(self, found: "Pom") -> None:
        if self not in found.line_of_descent():
            self.parent = found

    def forget(self) -> None:
        """Drops the values that were worked out before all parents were known."""
        self._values.clear()

    def line_of_descent(self) -> list["Pom"]:
        """The pom itself, and then its parents."""
        line = [self]
        while line[-1].parent and len(line) < _MAX_DEPTH:
            line.append(line[-1].parent)
        return line

    @property
    def infers(self) -> bool:
        """Whether it is in Maven 4's format, which may leave out what the other modules tell."""
        stated = self.top.text_at("modelVersion") or self.top.attributes.get("xmlns", "").rpartition("/")[2]
        return stated.startswith("4.") and not stated.startswith("4.0")

    def written(self, tag: str) -> str:
        """The text of its `groupId`, `artifactId` or `version`, before properties are filled in."""
        if tag == "artifactId":
            return self.top.text_at(tag) or ""
        texts = (p.top.text_at(tag) or p.top.text_at("parent", tag) for p in self.line_of_descent())
        return next(filter(None, texts), "")

    @property
    def name(self) -> str:
        return f"{self.value(self.written('groupId'))}:{self.value(self.written('artifactId'))}"

    @property
    def version(self) -> str:
        return self.value(self.written("version"))

    @property
    def is_snapshot(self) -> bool:
        return self.version.endswith("SNAPSHOT")

    @property
    def packaging(self) -> str:
        return self.value(self.top.text_at("packaging") or "jar")

    @cached_property
    def _properties(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """The usual value of each of its own properties, and the values that other profiles give."""
        usual: dict[str, str] = {}
        others: dict[str, list[str]] = {}
        for section in self.sections:
            for entry in (entry for table in section.all("properties") for entry in table.children):
                if section is self.top or is_default(section):
                    usual[entry.tag] = entry.text
                else:
                    others.setdefault(entry.tag, []).append(entry.text)
        return usual, others

    @cached_property
    def imports(self) -> list[Element]:
        """The BOMs that it imports itself."""
        entries = (entry for section in self.sections for entry in section.all(*_MANAGEMENT))
        return [entry for entry in entries if entry.text_at("scope") == "import"]

    def managed(self, artifact: str) -> Iterator[tuple[Element, Element]]:
        """Its own `dependencyManagement` entries that may be for this artifact, each with its section."""
        for (start, end), filed in self._management.items():
            yield from filed.get((artifact[:start], artifact[len(artifact) - end :]), ())

    @cached_property
    def _management(self) -> dict[tuple[int, int], dict[tuple[str, str], list[tuple[Element, Element]]]]:
        """The entries by the text before and after any property in `artifactId`, and those by their lengths.

        Each heir may give the property another value, and going through all entries for each is too slow.
        """
        filed: dict[tuple[int, int], dict[tuple[str, str], list[tuple[Element, Element]]]] = {}
        for section in self.sections:
            for entry in section.all(*_MANAGEMENT):
                start, *rest = PLACEHOLDER.split(entry.text_at("artifactId") or "")
                end = rest[-1] if rest else ""
                filed.setdefault((len(start), len(end)), {}).setdefault((start, end), []).append(
                    (section, entry)
                )
        return filed

    def value(self, text: str) -> str:
        """The text with the usual value of each property. One that has no value stays as it is."""
        return self.values(text)[0]

    def values(self, text: str, depth: int = 0) -> list[str]:
        """What the text may come to under any profile, the usual value first."""
        if "${" not in text or len(text) > _MAX_LENGTH or depth > _MAX_DEPTH:
            return [text]
        if text not in self._values:
            self._values[text] = [text]  # for a property that refers to itself
            choices = [
                self._property(piece, depth) if index % 2 else [piece]
                for index, piece in enumerate(PLACEHOLDER.split(text))
            ]
            joined = ("".join(pieces) for pieces in islice(product(*choices), _MAX_VALUES))
            self._values[text] = [found for found in joined if len(found) <= _MAX_LENGTH] or [text]
        return self._values[text]

    def _property(self, name: str, depth: int) -> list[str]:
        found = (value for text in self._definitions(name) for value in self.values(text, depth + 1))
        return list(dict.fromkeys(found))[:_MAX_VALUES] or [f"${{{name}}}"]

    def _definitions(self, name: str) -> list[str]:
        field = name.removeprefix("project.").removeprefix("pom.")
        if field != name and (text := self._field(field)):
            return [text]
        if (given := self._poms.command_line(self.directory).get(name)) is not None:
            return [given]
        others: list[str] = []
        for pom in self.line_of_descent():
            usual, in_profiles = pom._properties
            others += in_profiles.get(name, [])[:_MAX_VALUES]
            if name in usual:
                return [usual[name], *others]
        return others or list(filter(None, [self._field(name)]))  # Maven 3 still reads a bare ${version}

    def _field(self, path: str) -> str | None:
        if path in ("groupId", "artifactId", "version"):
            return self.written(path)
        text = self.top.text_at(*path.split("."))
        if not text and self.parent and path.startswith("parent."):
            return self.parent.written(path.removeprefix("parent."))
        return text

    def inherited_sections(self) -> Iterator[tuple["Pom", Element]]:
        """Its own and its parents' sections, nearest first, less the profiles that cannot apply to it."""
        for pom in self.line_of_descent():
            yield from ((pom, section) for section in pom.sections if self._may_apply(section))

    def _may_apply(self, section: Element) -> bool:
        """A profile that looks for a file looks in each heir's own directory."""
        for tag, needed in (("exists", True), ("missing", False)):
            if written := section.text_at("activation", "file", tag):
                path = self.path(written)
                if path is not None and "*" not in path and "target" not in path.split("/"):
                    tree = self._poms.sources.tree
                    return (path in tree or tree.has_directory(path)) == needed
        return True

    def path(self, text: str) -> str | None:
        """Where a path leads from its directory. None if that is not known, or outside the repository."""
        relative = re.sub(r"^\$\{(project\.)?basedir\}", ".", self.value(text))
        return None if "${" in relative else resolve(self.directory, relative)

    def names_as_parent(self, other: "Pom") -> bool:
        """Whether its `parent` element fits that pom. What it leaves out, Maven 4 infers."""
        for tag in ("groupId", "artifactId", "version"):
            wanted, found = self.top.text_at("parent", tag), other.written(tag)
            if wanted and wanted != found and not accepts(other.value(wanted), other.value(found)):
                return False
        return True


def is_default(profile: Element) -> bool:
    return profile.text_at("activation", "activeByDefault") == "true"


class Poms:
    """The poms of a repository. Each is read once."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._read: dict[str, Pom] = {}
        self._command_lines: dict[str, dict[str, str]] = {}

    def file_at(self, path: str | None) -> str | None:
        """The pom that a path means, which may be its own or its directory's."""
        files = (
            () if path is None else (join(path, "pom.xml"), path if path.endswith((".xml", ".pom")) else "")
        )
        return next((file for file in files if file in self.sources.tree), None)

    def read(self, file: str, depth: int = 0) -> Pom:
        """The pom, with the parent that its `relativePath` leads to."""
        if file not in self._read:
            pom = self._read[file] = Pom(self, file)
            if pom.declared_parent is not None and depth < _MAX_DEPTH:
                relative = pom.declared_parent.text_at("relativePath")
                path = None if relative == "" else resolve(pom.directory, relative or "..")
                if (above := self.file_at(path)) is not None:
                    found = self.read(above, depth + 1)
                    if self.sources.is_broken(above) or pom.names_as_parent(found):
                        pom.inherit(found)
        return self._read[file]

    def find_parents(self, modules: list[Pom], among: Iterable[Pom]) -> None:
        """Finds by their coordinates the parents that no `relativePath` led to."""
        by_artifact: dict[str | None, list[Pom]] = {}
        for pom in among:
            by_artifact.setdefault(pom.written("artifactId"), []).append(pom)
        for pom in modules:
            named = by_artifact.get(pom.top.text_at("parent", "artifactId"), ())
            if pom.parent is None and (found := next(filter(pom.names_as_parent, named), None)):
                pom.inherit(found)
        for pom in modules:
            pom.forget()

    def command_line(self, directory: str) -> dict[str, str]:
        """The properties that the nearest .mvn/maven.config defines. They win over a pom's."""
        if directory not in self._command_lines:
            tree = self.sources.tree
            base = next(
                (above for above in lineage(directory) if tree.has_directory(join(above, ".mvn"))), ""
            )
            config = self.sources.load(join(base, ".mvn/maven.config"), _parse_options)
            self._command_lines[directory] = config.data
        return self._command_lines[directory]


def _parse_options(text: str, file: str) -> tuple[dict[str, str], Locator]:
    options = " ".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
    return dict(_DEFINITION.findall(" ".join(options.split()))), lambda keys, entry: 1
