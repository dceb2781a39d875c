"""Goes through a package's files. A loose search finds mentions; only one that matters is lexed."""

import importlib
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, cast

from boundary.folders import DATA_DIRECTORIES
from boundary.imports.layout import Layout
from boundary.imports.symlinks import linked
from boundary.tree import parent

#: From a file's extension to the module that scans it.
LANGUAGES = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"),
    **dict.fromkeys(("vue", "svelte", "astro"), "javascript"),
    "py": "python",
    "pyi": "python",
    "rs": "rust",
    "go": "go",
    "dart": "dart",
}
_BATCH = 32
_DATA = "|".join(map(re.escape, sorted(DATA_DIRECTORIES - {"__mocks__"})))
_NOT_SOURCE = re.compile(rf"(?:\A|/)(?:{_DATA}|template-[^/]*|[^/]*\{{\{{[^/]*)(?:/|\Z)")
# Go has a rule of its own, and `template` is a common name for real packages there.
_NOT_GO_SOURCE = re.compile(r"(?:\A|/)(?:testdata|vendor|node_modules|[._][^/]*)(?:/|\Z)")


class Reference(NamedTuple):
    """One use that `file` makes of `target`, which is a file or a directory."""

    file: str
    line: int
    target: str


class Scanner(Protocol):
    """Finds the imports of one language. Its constructor takes the `Layout`.

    It may also have `may_reach(package, directory, data, wanted)`, which is given many files of a
    directory at once, and says False only if none of them can refer to a wanted target elsewhere.
    """

    def mentions(self, package: str, file: str, data: bytes) -> Iterable[tuple[int, str]]:
        """The offset and target of all that looks like an import and resolves in the repository."""

    def inert(self, data: bytes) -> Iterable[tuple[int, int]]:
        """Where each comment and string starts and ends, in order."""


def holds_source(package: str, directory: str, language: str) -> bool:
    """Whether a directory holds the package's source, and not fixtures, templates or vendored code."""
    return not (_NOT_GO_SOURCE if language == "go" else _NOT_SOURCE).search(directory[len(package) :])


def scan(layout: Layout, package: str, wanted: Callable[[str], bool]) -> Iterator[Reference]:
    """The references from the package's files to the wanted targets.

    `wanted` is asked about each target just before it would be given, so its answer may change.
    """
    links = layout.tree.links
    places: dict[tuple[str, str], list[str]] = {}
    for file in layout.files_of(package):
        if (language := LANGUAGES.get(file.rpartition(".")[2])) and file not in links:
            places.setdefault((file.rpartition("/")[0], language), []).append(file)
    for (directory, language), files in places.items():
        if not holds_source(package, directory, language):
            continue
        scanner = _scanner(layout, language)
        sieve = getattr(scanner, "may_reach", None) if layout.outward else None
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            contents = [data or b"" for data in map(layout.tree.read_source, batch)]
            if sieve is None or sieve(package, directory, b"\n".join(contents), wanted):
                for file, data in zip(batch, contents, strict=True):
                    yield from _in_file(scanner, package, file, data, wanted)
    for link, target in linked(layout, package):
        if holds_source(package, parent(link), "") and wanted(target):
            yield Reference(link, 1, target)


def _in_file(
    scanner: Scanner, package: str, file: str, data: bytes, wanted: Callable[[str], bool]
) -> Iterator[Reference]:
    data = data.removeprefix(b"\xef\xbb\xbf")
    bounds = None
    for offset, target in scanner.mentions(package, file, data):
        if target != file and wanted(target):
            if bounds is None:
                bounds = [bound for span in scanner.inert(data) for bound in span]
            if bisect_right(bounds, offset) % 2 == 0:
                yield Reference(file, data.count(b"\n", 0, offset) + 1, target)


def _scanner(layout: Layout, language: str) -> Scanner:
    if language not in layout.scanners:
        layout.scanners[language] = importlib.import_module(f"boundary.imports.{language}").Scanner(layout)
    return cast(Scanner, layout.scanners[language])
