"""Solutions in their three formats: .sln, .slnx, and the filter .slnf."""

import re
from typing import Any, NamedTuple

from boundary.manifests.jsonfile import parse_jsonc
from boundary.manifests.sources import Locator, Sources
from boundary.manifests.xmlfile import load_xml
from boundary.problems import InvalidInput, Problem
from boundary.text import decode, encoding_of

_HEADER = "Microsoft Visual Studio Solution File"
_PROJECT = re.compile(r'Project\s*\(\s*"([^"]*)"\s*\)\s*=\s*"[^"]*"\s*,\s*"([^"]*)"\s*,\s*"([^"]*)"')
_DEPENDENCY = re.compile(r"(\{[\w-]+\})\s*=\s*\{")
_FOLDER = "{2150E333-8FDC-42A3-9474-1A3956D46DE8}"


class Entry(NamedTuple):
    """A project's path as the solution writes it."""

    path: str
    line: int
    #: The projects that the solution builds before it.
    after: list["Entry"]


def load_solution(sources: Sources, file: str) -> list[Entry]:
    if file.endswith(".sln"):
        return sources.load(file, _parse_sln, decoder=_decode).get("projects") or []
    top = load_xml(sources, file)
    return [
        Entry(
            project.attributes.get("Path", ""),
            project.line,
            [
                Entry(used.attributes.get("Project", ""), used.line, [])
                for used in project.all("BuildDependency")
            ],
        )
        for project in (*top.all("Project"), *top.all("Folder", "Project"))
    ]


def load_filter(sources: Sources, file: str) -> tuple[str, list[str]]:
    """The path of the filter's solution, and those of the projects that it keeps, as seen from there."""
    source = sources.load(file, parse_jsonc)
    if source.exists and not source.broken and not source.text("solution", "path"):
        source.warn(("solution",), "the filter names no solution")
    return source.text("solution", "path") or "", source.strings("solution", "projects")


def _decode(data: bytes, file: str) -> str:
    """Visual Studio used to save in the machine's code page, which the file does not name.

    Each byte that is not UTF-8 becomes a '?', so that a path with one matches whatever letter is there.
    """
    if encoding_of(data) == "utf-8":
        data = data.decode(errors="surrogateescape").encode(errors="replace")
    return decode(data, file)


def _parse_sln(text: str, file: str) -> tuple[Any, Locator]:
    if _HEADER not in text[:1000]:
        raise InvalidInput([Problem(file, 1, f"not a valid solution: it does not begin with '{_HEADER}'")])
    projects: list[Entry] = []
    by_id: dict[str, Entry] = {}
    dependencies: list[tuple[Entry, str, int]] = []
    in_dependencies = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if found := _PROJECT.match(line):
            if found[1].upper() != _FOLDER:
                projects.append(Entry(found[2], number, []))
                by_id[found[3].upper()] = projects[-1]
        elif line.startswith(("Project(", "<<<<<<<")):
            fault = "a malformed 'Project' line" if line[0] == "P" else "it has a merge conflict"
            raise InvalidInput([Problem(file, number, f"not a valid solution: {fault}")])
        elif line.startswith(("ProjectSection", "End")):
            in_dependencies = "(ProjectDependencies)" in line
        elif in_dependencies and projects and (found := _DEPENDENCY.match(line)):
            dependencies.append((projects[-1], found[1].upper(), number))
    for project, wanted, number in dependencies:
        if wanted in by_id:
            project.after.append(Entry(by_id[wanted].path, number, []))
    return {"projects": projects}, lambda keys, entry: 1
