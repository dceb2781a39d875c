"""The parts that a directory falls into, and the tests that belong to each."""

import re
from collections.abc import Iterable

from boundary.folders import TEST_DIRECTORIES
from boundary.folders import names_tests as names_tests
from boundary.imports.scan import LANGUAGES, holds_source
from boundary.patterns import lineage
from boundary.tree import below, join, parent

_TEST_MARK = re.compile(r"\Atest_|_(?:test|spec)s?\Z|\.(?:test|spec)(?:-d)?\Z")
_TEST_KINDS = TEST_DIRECTORIES | {"unit", "integration", "functional"}
#: These hold the parts, and are none themselves.
_CONTAINERS = frozenset({"src", "lib", "pkg", "internal", "cmd"})


def _stem(file: str) -> str:
    return file.rpartition("/")[2].rpartition(".")[0]


def is_source(package: str, file: str) -> bool:
    language = LANGUAGES.get(file.rpartition(".")[2])
    return language is not None and holds_source(package, parent(file), language)


def is_test(package: str, file: str) -> bool:
    directories = parent(file)[len(package) :].split("/")
    return not TEST_DIRECTORIES.isdisjoint(directories) or bool(_TEST_MARK.search(_stem(file)))


def find_units(sources: list[str], directory: str) -> list[str]:
    """The subdirectories with source that could each have an owner.

    One that only holds others, or most of the code, is replaced by its own subdirectories.

    If that leaves fewer than two, each module is a unit as well. `sources` is sorted and has no tests.
    """
    sources = below(sources, directory)

    def children(above: str) -> list[str]:
        start = len(above) + bool(above)
        names = (path[start:].partition("/") for path in below(sources, above))
        return list(dict.fromkeys(join(above, name) for name, slash, _ in names if slash and name[0] != "."))

    units, pending = [], children(directory)
    while pending:
        unit = pending.pop()
        holds_most = len(below(sources, unit)) * 2 > len(sources)
        inner = children(unit)
        if inner and (holds_most or unit.rpartition("/")[2] in _CONTAINERS):
            pending += inner
        elif _has_code(below(sources, unit)):
            units.append(unit)
    if len(units) < 2:
        # The files of a Go directory are one package, and use each other without imports.
        modules = [p for p in sources if _has_code([p]) and not p.endswith(".go")]
        if len(modules) > 1:
            return modules
    return sorted(units)


def _has_code(files: list[str]) -> bool:
    return any(_stem(file) != "__init__" for file in files)


class Subjects:
    """Finds what a test is about, from its name and its place."""

    def __init__(self, package: str, sources: Iterable[str], units: Iterable[str]) -> None:
        self._package = package
        self._ending: dict[str, list[str]] = {}
        self._units = set(units)
        sources = [file for file in sources if _has_code([file])]
        self._directories = places = {
            above for file in sources for above in lineage(parent(file)) if self._in_unit(above)
        }
        for path, name in [*((d, d) for d in places), *((f, f.rpartition(".")[0]) for f in sources)]:
            words = name.split("/")
            for start in range(len(words)):
                self._ending.setdefault("/".join(words[start:]), []).append(path)

    def _in_unit(self, path: str) -> bool:
        return not self._units.isdisjoint(lineage(path))

    def of(self, test: str) -> str | None:
        """The source file or directory that a test is about; None for a helper, or if two fit equally."""
        stem = _TEST_MARK.sub("", _stem(test))
        inside = [name for name in parent(test)[len(self._package) :].split("/") if name]
        beside = [name for name in parent(test).split("/") if name and name not in TEST_DIRECTORIES]
        place = [_TEST_MARK.sub("", name) for name in inside if name not in _TEST_KINDS]
        keys = [[*beside, stem], [*place, stem]] if stem != _stem(test) or "__tests__" in inside else []
        if not TEST_DIRECTORIES.isdisjoint(inside):
            keys += [place[:length] for length in range(len(place), 0, -1)]
        for key in keys:
            found = sorted(self._ending.get("/".join(key), ()), key=self._distance)
            if len(found) == 1 or (found and self._distance(found[0]) < self._distance(found[1])):
                return found[0]
        return None

    def _distance(self, path: str) -> tuple[int, bool]:
        return path.count("/"), path in self._directories
