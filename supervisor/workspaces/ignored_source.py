"""New files that a broad ignore rule such as `lib/` hides. They cannot land, but may be real work."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterable
from pathlib import Path
from typing import NamedTuple

from supervisor.git.tracked import parents

MOST_FILES, MOST_BYTES = 200, 2 << 20
_LITTER = re.compile(
    r"""\..* | __pycache__ | .*\.(egg|dist)-info | .*~
    | .*\.(log|tmp|bak|orig|rej|pid|map|tsbuildinfo|lcov|prof|cpuprofile) | (coverage|junit.*)\.xml""",
    re.VERBOSE,
)
#: Below `src` these are as likely to be the names of modules.
_LITTER_OUTSIDE_SOURCE = re.compile(r"dist|target|coverage|htmlcov|test-results")


class Selection(NamedTuple):
    #: The topmost paths that hold nothing else, by which to speak of the files.
    places: list[str]
    files: list[str]
    #: How many more there are, beyond the bounds.
    left_out: int


def select(
    root: Path, ignored: Iterable[str], forced: Container[str], lands: Callable[[str], bool]
) -> Selection:
    """Picks the ignored new files that look like source, up to a bound.

    `forced` are those that the child added to git anyway. `lands` knows the result's directories.
    """
    groups: dict[str, list[str]] = {}
    for path in sorted(ignored):
        hidden = [path, *(above for above in parents(path) if not lands(above))]
        if path in forced or (not any(map(_is_litter, hidden)) and _is_text(root / path)):
            groups.setdefault(hidden[-1], []).append(path)

    def rank(files: Collection[str]) -> tuple[bool, int]:
        """A group's place in the order of saving. A few files are more likely source than many."""
        return not any(path in forced for path in files), len(files)

    places = sorted(groups, key=lambda place: rank(groups[place]))
    chosen: list[str] = []
    room = MOST_BYTES
    for path in (path for place in places for path in groups[place]):
        if len(chosen) < MOST_FILES and (size := os.lstat(root / path).st_size) <= room:
            chosen.append(path)
            room -= size
    return Selection(places, chosen, sum(map(len, groups.values())) - len(chosen))


def _is_litter(path: str) -> bool:
    *above, name = path.split("/")
    return bool(_LITTER.fullmatch(name) or ("src" not in above and _LITTER_OUTSIDE_SOURCE.fullmatch(name)))


def _is_text(file: Path) -> bool:
    """Whether a file holds text. An empty one is a stamp, unless it marks a Python package."""
    with file.open("rb") as content:
        start = content.read(8000)
    return b"\0" not in start if start else file.suffix == ".py"
