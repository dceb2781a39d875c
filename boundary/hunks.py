"""The differences between two lists of lines, in one canonical form."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple


class Hunk(NamedTuple):
    """One difference between two lists of lines: `old[start:end]` became `new[first:last]`."""

    start: int
    end: int
    first: int
    last: int

    @property
    def inserts(self) -> bool:
        return self.start == self.end

    def shifted(self, by: int) -> "Hunk":
        return Hunk(*(index + by for index in self))


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """The hunks that turn the old lines into the new.

    An insertion that could be read at several places is in one piece, and at the last of them.
    """
    found: list[Hunk] = []
    for hunk in _differences(old, new):
        while found and hunk.inserts and hunk.start - room_above(new, hunk) <= found[-1].end:
            above = found.pop()
            hunk = hunk.shifted(above.end - hunk.start)
            hunk = Hunk(above.start, hunk.end, above.first, hunk.last)
        found.append(hunk)
    settled: list[Hunk] = []
    for hunk in reversed(found):
        while hunk.inserts and hunk.last < len(new) and new[hunk.first] == new[hunk.last]:
            hunk = hunk.shifted(1)
            if settled and settled[-1].start == hunk.end:
                below = settled.pop()
                hunk = Hunk(hunk.start, below.end, hunk.first, below.last)
        settled.append(hunk)
    return settled[::-1]


def room_above(new: Sequence[Hashable], insertion: Hunk) -> int:
    """How many lines higher the insertion could be read."""
    room = 0
    while room < insertion.first and new[insertion.first - room - 1] == new[insertion.last - room - 1]:
        room += 1
    return room


def _differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Hunk]:
    above = below = 0
    for old_index, new_index in [*_anchors(old, new), (len(old), len(new))]:
        start, end, first, last = gap = _trimmed(old, new, Hunk(above, old_index, below, new_index))
        above, below = old_index + 1, new_index + 1
        if start == end or first == last:
            yield from [gap] * (start < end or first < last)
            continue
        for tag, a, b, c, d in SequenceMatcher(None, old[start:end], new[first:last]).get_opcodes():
            if tag != "equal":
                # In a long file the matcher passes over frequent lines, such as blank ones.
                hunk = _trimmed(old, new, Hunk(start + a, start + b, first + c, first + d))
                if hunk.start < hunk.end or hunk.first < hunk.last:
                    yield hunk


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest sequence of lines that each side has just once, and in the same order.

    Repeated lines are left out, so that boilerplate does not decide how the sides line up.
    """
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(old) if in_old[line] == in_new[line] == 1}
    pairs = [(places[line], index) for index, line in enumerate(new) if line in places]
    tails: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(tails, pair)
        before[pair] = tails[length - 1] if length else None
        tails[length : length + 1] = [pair]
    chain = tails[-1:]
    while chain and (previous := before[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def _trimmed(old: Sequence[Hashable], new: Sequence[Hashable], hunk: Hunk) -> Hunk:
    start, end, first, last = hunk
    while start < end and first < last and old[start] == new[first]:
        start, first = start + 1, first + 1
    while start < end and first < last and old[end - 1] == new[last - 1]:
        end, last = end - 1, last - 1
    return Hunk(start, end, first, last)
