"""A map in a few lines, however many items it has."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from boundary.words import abridged, count
from supervisor.cli.render import outcomes
from supervisor.cli.render.outcomes import MARKS, Line
from supervisor.config.units import format_duration
from supervisor.journal.causes import SUCCEEDED, State
from supervisor.journal.records import TaskRecord
from supervisor.reports.maps import OPEN, Map, folded
from supervisor.reports.remarks import task_argument
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.task_account import state_name, waiting

_CAUSES = 5
_NAMES = 3
_NOTES = 3
_LONGEST_BAR, _SHORTEST_BAR = 30, 8
#: The first of these that any item is in gives the map its mark.
_TELLING: tuple[State, ...] = (
    *("running", "checking", "failed", "rejected", "check_failed"),
    *("held", "cancelled", "skipped", "pending", "landed", "unchanged"),
)


def mark(found: Map) -> tuple[str, str]:
    states = {item.state for item in found.items}
    return MARKS[next((state for state in _TELLING if state in states), "pending")]


def headline(found: Map) -> Line:
    words = f"  {count(len(found.items), 'item')}: {outcomes.tally(found.items)}"
    return [mark(found), " ", (found.id, "bold"), words]


def account(found: Map, folder: Path | None, whole: bool = False, run: str | None = None) -> Iterator[Line]:
    """Without `folder`, no evidence. `whole` names every item that did not land."""
    yield headline(found)
    yield from setbacks(found, folder, whole)
    yield from _notes(found, whole, run)
    if whole:
        return
    failed = [item for item in found.items if item.state not in SUCCEEDED | OPEN and item.last]
    if len(failed) > _NAMES:
        yield [f"  List them all with: supervise show {task_argument(found.id, run)}"]
    if failed:
        yield see_one(found, run)


def see_one(found: Map, run: str | None) -> Line:
    """Of the largest group if possible, and with a name that can be pasted."""
    items = [*(item for _, group in found.setbacks() for item in group), *found.items]
    example = min(items, key=lambda item: (not item.last, item.state in SUCCEEDED, not item.id.isprintable()))
    return [f"  See one with: supervise show {task_argument(example.id, run)}"]


def setbacks(found: Map, folder: Path | None = None, whole: bool = False) -> Iterator[Line]:
    groups = found.setbacks()
    shown = groups if whole else groups[:_CAUSES]
    for (state, reason), items in shown:
        first, names = items[0], list(map(found.name_of, items))
        reason = reason if len(items) > 1 else first.reason or ""
        yield [(f"    {len(items):,} {state_name(state)}", MARKS[state][1]), f": {reason}"]
        for name in names if whole else [abridged(names, _NAMES)]:
            yield [f"      {name}"]
        if folder and first.last and (lines := list(outcomes.evidence(first.last, folder, _NAMES))):
            if len(items) > 1:
                yield [(f"      from {names[0]}:", "dim")]
            yield from (["    ", *line] for line in lines)
    if rest := groups[len(shown) :]:
        yield [f"    {sum(len(items) for _, items in rest):,} more, for {count(len(rest), 'other reason')}"]


def _notes(found: Map, whole: bool, run: str | None) -> Iterator[Line]:
    """What the rows of the items that succeeded would have said."""
    attempts = [item.last for item in found.items if item.last and item.state in SUCCEEDED]
    if discarded := sorted({path for attempt in attempts for path in attempt.discarded}):
        yield [("    discarded: " + abridged(discarded, len(discarded) if whole else _NAMES), "dim")]
    notes = Counter(note for attempt in attempts for note in attempt.notes).most_common()
    for note, times in notes if whole else notes[:_NOTES]:
        yield [("    note: ", "yellow"), note, f" ({count(times, 'item')})"]
    if not whole and len(notes) > _NOTES:
        more = count(len(notes) - _NOTES, "more note")
        yield [f"    {more} in: supervise show {task_argument(found.id, run)}"]


def _figures(found: Map) -> tuple[int, int, str]:
    """How many items are past their child, how many of those did not land, and the estimate."""
    states = [item.state for item in found.items]
    lost = sum(state not in SUCCEEDED and state not in OPEN for state in states)
    left = found.seconds_left(time.time())
    if left is not None:  # no more digits than it deserves
        step = 1 if left < 30 else 5 if left < 120 else 60
        left = max(1, round(left / step)) * step
    past = len(states) - states.count("pending") - states.count("running")
    return past, lost, "" if left is None else f"about {format_duration(left)} left"


def progress(found: Map) -> Line:
    """For a pipe."""
    past, _, left = _figures(found)
    words = f"  {past:,}/{len(found.items):,}: {outcomes.tally(found.items)}{left and '; '}{left}"
    return [MARKS["running"], " ", (found.id, "bold"), words]


def bar(found: Map, width: int) -> Line:
    """Where `width` is short, the bar gives way to the figures."""
    (past, lost, left), total = _figures(found), len(found.items)
    name, whole = outcomes.shortened(found.id, max(8, width // 4)), f"{total:,}"
    figures = f"{past:>{len(whole)},}/{whole}"
    line: Line = [mark(found), " ", (name, "bold"), "  "]
    # The room for the words is fixed, so that the bar keeps its length as they change.
    cells = min(_LONGEST_BAR, width - len(name) - len(f"{figures}  about 00m00s left  {whole} failed") - 6)
    if cells >= _SHORTEST_BAR:
        filled = past * cells // total
        red = min(filled, -(-lost * cells // total))
        line += [("█" * (filled - red), "green"), ("█" * red, "red"), ("░" * (cells - filled), "dim"), "  "]
    return [*line, figures, (f"  {lost:,} failed" if lost else "", "red"), left and f"  {left}"]


def running(found: Map) -> list[TaskRecord]:
    """A stalled item first."""
    items = (item for item in found.items if item.state == "running")
    return sorted(items, key=lambda item: not (item.last and item.last.silent_since))


def accounts(now: Snapshot, folder: Path) -> Iterator[Line]:
    """Each task's outcome, with a map in the place of its items."""
    for entry in folded(now.tasks):
        if isinstance(entry, Map):
            yield from account(entry, folder, run=now.name_in_commands)
        else:
            waits = waiting(now, entry) if entry.state == "pending" else None
            yield from outcomes.account(entry, folder, now.name_in_commands, waits)
