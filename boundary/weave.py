"""Three-way merges of one text file, which keep insertions at the same place whole and in task order.

Tasks land in any order, so each line remembers the task that wrote it. A late result can then go
between those that landed before it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, groupby
from typing import NamedTuple

from boundary.hunks import Hunk, hunks, room_above

#: The rank of lines that no task wrote. They go first.
NOBODY = -1
_LINE = re.compile(rb"[^\n]*\n")
# Not '=======': alone, that underlines a heading.
_MARKER = re.compile(rb"^(?:<{7,}|>{7}|\|{7})(?: [^\r\n]*)?(?=\r?$)", re.MULTILINE)
_SEPARATOR = re.compile(rb"^={7}(?=\r?$)", re.MULTILINE)
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")


class Line(NamedTuple):
    text: bytes
    rank: int
    #: Tells equal lines apart, so that one task's closing brace is never taken for another's.
    serial: int


def adds_markers(old: bytes, new: bytes) -> bool:
    """Whether `new` has a conflict marker that `old` lacks."""
    return bool(Counter(_MARKER.findall(new)) - Counter(_MARKER.findall(old)))


def adds_separator(path: str, old: bytes, new: bytes) -> bool:
    """Whether `new` has the middle marker of a conflict that `old` lacks. In prose it may be an underline."""
    return not path.lower().endswith(_PROSE) and len(_SEPARATOR.findall(new)) > len(_SEPARATOR.findall(old))


class Weave:
    """The versions of one file that a run has seen."""

    def __init__(self) -> None:
        self._versions: dict[bytes, list[Line]] = {}
        self._serials = count()

    def record(self, old: bytes, new: bytes, rank: int) -> None:
        """Notes that the task of this rank turned `old` into `new`."""
        if b"\0" not in old and b"\0" not in new:
            ending = _ending(old, new)
            self._versions[new] = self._edited(self._lines(old, [], ending), new, ending, rank)

    def merge(self, base: bytes, ours: bytes, theirs: bytes, rank: int) -> bytes | None:
        """`ours` with the changes from `base` to `theirs`, which have this rank. None on a conflict."""
        if any(b"\0" in data for data in (base, ours, theirs)):
            return None
        ending = _ending(base, ours, theirs)
        old = self._lines(base, [], ending)
        mine = self._lines(ours, old, ending)
        other = self._edited(old, theirs, ending, rank)
        changes = _edits(other, hunks(old, other))
        merged = _combine(old, _edits(mine, hunks(old, mine)), changes)
        if merged is None:  # a line that was removed and written again is the same line after all
            merged = _combine(old, [*map(_fused, _edits(mine, hunks(_texts(old), _texts(mine))))], changes)
        if merged is None:
            return None
        data = b"".join(_texts(merged))
        if _is_open(ours if _is_open(theirs) == _is_open(base) else theirs):
            data = data.removesuffix(ending if data.endswith(ending) else b"\n")
        self._versions[data] = merged
        return data

    def _lines(self, data: bytes, ancestor: list[Line], ending: bytes) -> list[Line]:
        texts = _split(data, ending)
        if data not in self._versions or _texts(self._versions[data]) != texts:
            self._versions[data] = self._derive(ancestor, texts, NOBODY)
        return self._versions[data]

    def _edited(self, old: list[Line], data: bytes, ending: bytes, rank: int) -> list[Line]:
        lines, known = self._derive(old, _split(data, ending), rank), self._versions.get(data, [])
        # Work that is stacked again keeps its lines, by which the work above it finds its place.
        own, fresh = set(known) - set(old), set(lines) - set(old)
        same = _texts(known) == _texts(lines) and len(own) == len(fresh)
        return known if same and all(line.rank == rank for line in own) else lines

    def _derive(self, old: list[Line], texts: list[bytes], rank: int) -> list[Line]:
        lines: list[Line] = []
        done = 0
        for hunk in hunks(_texts(old), texts):
            start, end, first, last = _between_blocks(old, texts, hunk, done) if hunk.inserts else hunk
            lines += old[done:start]
            lines += (Line(text, rank, next(self._serials)) for text in texts[first:last])
            done = end
        return lines + old[done:]


def _between_blocks(old: list[Line], texts: list[bytes], insertion: Hunk, floor: int) -> Hunk:
    """Reads an insertion higher up, if that keeps it out of the middle of a task's lines."""
    for rise in range(min(room_above(texts, insertion), insertion.start - floor) + 1):
        place = insertion.start - rise
        if place in (0, len(old)) or old[place].rank == NOBODY or old[place - 1].rank != old[place].rank:
            return insertion.shifted(-rise)
    return insertion


class _Edit(NamedTuple):
    """One change to the base: `lines` take the place of its lines from `start` to `end`."""

    start: int
    end: int
    lines: list[Line]
    #: The first of the places at which an insertion could be read.
    highest: int

    @property
    def inserts(self) -> bool:
        return self.start == self.end

    def meets(self, other: "_Edit") -> bool:
        if self.inserts and other.inserts:
            return self.highest <= other.end and other.highest <= self.end
        return self.start <= other.end and other.start <= self.end


def _combine(base: list[Line], ours: list[_Edit], theirs: list[_Edit]) -> list[Line] | None:
    waiting, edits = list(ours), []
    for edit in theirs:
        rivals = [rival for rival in waiting if rival.meets(edit)]
        if any(rival[:2] == edit[:2] and _texts(rival.lines) == _texts(edit.lines) for rival in rivals):
            continue
        if rivals:
            if not all(each.inserts for each in (edit, *rivals)):
                return None
            place = min(edit.start, rivals[0].start)
            rivals = [rival for rival in rivals if rival.highest <= place]
            waiting = [other for other in waiting if other not in rivals]
            there = [line for rival in rivals for line in _raised(rival, place, base)]
            block = _raised(edit, place, base)
            # Among lines from different tips, a block may start lower than its author meant. Its last
            # line then opens what follows, so it fits only after another such line.
            staggered = len(rivals) > 1 or any(
                line.rank != NOBODY for line in base[max(place - 1, 0) : place + 1]
            )
            after = block[-1].text if staggered and edit.highest < place else None
            edit = _Edit(place, place, _interleave(there, block, after), place)
        edits.append(edit)
    merged: list[Line] = []
    done = -1
    for start, end, lines, _ in sorted(edits + waiting):
        if start <= done:
            return None
        merged += base[max(done, 0) : start] + lines
        done = end
    return merged + base[max(done, 0) :]


def _edits(lines: list[Line], changes: list[Hunk]) -> list[_Edit]:
    texts, edits, floor = _texts(lines), [], 0
    for hunk in changes:
        highest = max(hunk.start - room_above(texts, hunk), floor) if hunk.inserts else hunk.start
        edits.append(_Edit(hunk.start, hunk.end, lines[hunk.first : hunk.last], highest))
        floor = hunk.end if hunk.inserts else hunk.end + 1
    return edits


def _fused(edit: _Edit) -> _Edit:
    """The edit, with all its lines counted as one task's block.

    A diff of the text alone may not start and end where the tasks' blocks do.
    """
    return edit._replace(lines=[line._replace(rank=edit.lines[0].rank) for line in edit.lines])


def _raised(insertion: _Edit, place: int, base: list[Line]) -> list[Line]:
    """The same insertion, read at a higher place."""
    texts = _texts(base[place : insertion.start] + insertion.lines)
    return [line._replace(text=text) for line, text in zip(insertion.lines, texts, strict=False)]


def _interleave(there: list[Line], block: list[Line], after: bytes | None) -> list[Line]:
    """Puts `block` after the lines of earlier tasks, and never inside another task's lines."""
    if any(_texts(list(run)) == _texts(block) for _, run in groupby(there, lambda line: line.rank)):
        return there
    last = {line.rank: index + 1 for index, line in enumerate(there)}
    cut = max((end for rank, end in last.items() if rank <= block[0].rank), default=0)
    while (end := max((last[line.rank] for line in there[:cut]), default=0)) > cut:
        cut = end
    if after and cut and there[cut - 1].text != after:
        cut = len(there)
    return there[:cut] + block + there[cut:]


def _texts(lines: Sequence[Line]) -> list[bytes]:
    return [line.text for line in lines]


def _is_open(data: bytes) -> bool:
    return bool(data) and not data.endswith(b"\n")


def _ending(*versions: bytes) -> bytes:
    text = next((data for data in versions if b"\n" in data), b"")
    return b"\r\n" if text[: text.rfind(b"\n")].endswith(b"\r") else b"\n"


def _split(data: bytes, ending: bytes) -> list[bytes]:
    """The lines of a file, with their endings.

    A last line gets the ending that it lacks, so that adding a line after it does not change it.
    """
    return _LINE.findall(data + ending if _is_open(data) else data)
