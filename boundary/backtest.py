"""How past changes would have fared as tasks: whether each fits one owner, and how many run at once."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from boundary.history import ChangedLines, PastChange, Versions
from boundary.hunks import Hunk
from boundary.ownership import Ownership
from boundary.patterns import PatternSet
from boundary.verdict import Change, Scope, Violation, judge

#: The changes that are taken to run together.
BATCH = 8
FEWEST_CHANGES = 2 * BATCH

Batch = Sequence[PastChange]
#: Lines of the file as it was before the batch, from a start up to an end. Empty for an insertion.
Span = tuple[int, int]


class Backtest(NamedTuple):
    changes: int
    #: The share of the changes that pass the verdict with one owner as scope.
    fit: float
    #: Where the others went outside their main owner, and how many did. The commonest comes first.
    strays: list[tuple[str, int]]
    speedup_waiting: float
    speedup_merging: float
    #: The edits whose lines are unknown, as in a binary file or a partial clone. They count as conflicts.
    unread: int


def batches(changes: Sequence[PastChange]) -> list[Batch]:
    """Whole batches of changes that were given newest first. Within a batch, the oldest is first."""
    return [changes[start : start + BATCH][::-1] for start in range(0, len(changes) - BATCH + 1, BATCH)]


def shared_files(batch: Batch, discard: PatternSet) -> list[str]:
    """The files that several changes of the batch would land. Only their lines matter."""
    touches = Counter(path for change in batch for path in change.files)
    return [path for path, times in touches.items() if times > 1 and path not in discard]


def backtest(
    changes: Sequence[PastChange], read: Sequence[Batch], lines: ChangedLines, ownership: Ownership
) -> Backtest | None:
    """None if there are too few changes. They come newest first. `lines` are of the batches `read`."""
    if len(changes) < FEWEST_CHANGES:
        return None
    strays = [_strays(change, ownership) for change in changes]
    places = Counter(place for found in strays for place in sorted(found))
    groups = batches(changes)
    read = read or groups
    edits = (
        change.files[path]
        for batch in read
        for path in shared_files(batch, ownership.discard)
        for change in batch
        if path in change.files
    )
    return Backtest(
        changes=len(changes),
        fit=sum(not found for found in strays) / len(changes),
        strays=places.most_common(),
        speedup_waiting=BATCH * len(groups) / sum(_rounds(_waits(batch, ownership)) for batch in groups),
        speedup_merging=BATCH * len(read) / sum(_rounds(_conflicts(b, lines, ownership)) for b in read),
        unread=sum(all(edit) and edit.old != edit.new and edit not in lines for edit in edits),
    )


def _outside_every_scope(change: PastChange, ownership: Ownership) -> list[Violation]:
    return judge((Change(path, "modified") for path in change.files), Scope(), ownership).violations


def _strays(change: PastChange, ownership: Ownership) -> set[str]:
    """The places outside the owner that has most of the change's files."""
    needed = _outside_every_scope(change, ownership)
    owners = Counter(violation.owner for violation in needed if violation.owner)
    main = max(owners, key=owners.__getitem__, default=None)
    return {_place(path, owner, ownership) for path, _, owner, _ in needed if not owner or owner != main}


def _place(path: str, owner: str | None, ownership: Ownership) -> str:
    """The pattern that keeps a path from other tasks, or else the path's top directory."""
    patterns = ownership.paths[owner] if owner else ownership.reserved
    return next((p.text for p in patterns if p.segments and p.matches(path)), path.partition("/")[0])


def _rounds(clashes: set[tuple[int, int]]) -> int:
    """How many turns a batch takes, if each turn lands in order all that clash with none before them."""
    waiting, rounds = list(range(BATCH)), 0
    while waiting:
        landed: list[int] = []
        for task in waiting:
            if not any((earlier, task) in clashes for earlier in landed):
                landed.append(task)
        waiting = [task for task in waiting if task not in landed]
        rounds += 1
    return rounds


def _waits(batch: Batch, ownership: Ownership) -> set[tuple[int, int]]:
    """The pairs that may not run together, if each has all the owners that it touches as scope."""
    owners: list[set[str]] = []
    unowned: list[set[str]] = []
    exclusive: list[bool] = []
    for change in batch:
        paths = [path for path in change.files if path not in ownership.discard]
        needed = _outside_every_scope(change, ownership)
        owners.append(set(filter(None, map(ownership.owner_of, paths))))
        unowned.append({violation.path for violation in needed if violation.rule == "unowned"})
        exclusive.append(any(violation.rule in ("reserved", "config") for violation in needed))
    reach = [own.union(*map(ownership.dependencies, own)) for own in owners]
    return {
        (a, b)
        for a, b in combinations(range(BATCH), 2)
        if exclusive[a]
        or exclusive[b]
        or reach[a] & owners[b]
        or reach[b] & owners[a]
        or unowned[a] & unowned[b]
    }


def _conflicts(batch: Batch, lines: ChangedLines, ownership: Ownership) -> set[tuple[int, int]]:
    """The pairs that would not merge, had both started from the commit before the batch."""
    pairs = set()
    for path in shared_files(batch, ownership.discard):
        edits = {task: change.files[path] for task, change in enumerate(batch) if path in change.files}
        spans = dict(zip(edits, _spans(list(edits.values()), lines, path in ownership.merge), strict=True))
        pairs |= {(a, b) for a, b in combinations(spans, 2) if _meet(spans[a], spans[b])}
    return pairs


def _spans(edits: list[Versions], lines: ChangedLines, is_merge_path: bool) -> Iterator[list[Span] | None]:
    """For each of a file's successive edits, what it takes of the first version. None for all of it."""
    is_new = edits[0].old is None
    earlier: list[Sequence[Hunk]] = []
    for edit in edits:
        if edit.new is None:
            yield None
        elif is_new:  # each task would create the file
            yield [] if is_merge_path else None
        elif edit.old == edit.new:  # only its mode changed
            yield []
        elif edit not in lines:
            yield None
        else:
            spans = [(hunk.start, hunk.end) for hunk in lines[edit]]
            for hunks in reversed(earlier):
                spans = [(_before(start, hunks, min), _before(end, hunks, max)) for start, end in spans]
            earlier.append(lines[edit])
            yield spans


def _before(place: int, hunks: Sequence[Hunk], side: Callable[[int, int], int]) -> int:
    """Where a place between lines was before an edit. Within new lines, it is at a `side` of the old."""
    index = bisect_left(hunks, place, key=lambda hunk: hunk.last)
    if index < len(hunks) and hunks[index].first <= place:
        return side(hunks[index].start, hunks[index].end)
    return place - hunks[index - 1].last + hunks[index - 1].end if index else place


def _meet(ours: list[Span] | None, theirs: list[Span] | None) -> bool:
    """As in a weave: changes to the same or neighbouring lines conflict, and two insertions never do."""
    if ours is None or theirs is None:
        return True
    for start, end in ours:
        first = bisect_left(theirs, start, key=lambda span: span[1])
        last = bisect_right(theirs, end, key=lambda span: span[0])
        if any(start < end or other_start < other_end for other_start, other_end in theirs[first:last]):
            return True
    return False
