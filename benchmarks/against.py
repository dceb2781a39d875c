"""One suite under two copies of `supervise`, row by row."""

import contextlib
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, temporary_bench

#: How much worse than the other copy a row may be.
ALLOWED = 1.10

Suite = Callable[[Bench], Iterator[Row]]


def _round(suite: Suite, ours: Path, theirs: Path, we_begin: bool) -> Iterator[tuple[Row, Row]]:
    """Each side has its own repositories and HOME. They take turns, and swap places after each row."""
    with (
        temporary_bench(ours) as our_bench,
        temporary_bench(theirs) as their_bench,
        contextlib.closing(suite(our_bench)) as our_rows,
        contextlib.closing(suite(their_bench)) as their_rows,
    ):
        while True:
            if we_begin:
                our_row, their_row = next(our_rows, None), next(their_rows, None)
            else:
                their_row, our_row = next(their_rows, None), next(our_rows, None)
            if not our_row or not their_row:
                return
            yield our_row, their_row
            we_begin = not we_begin


def _ratios(pairs: list[tuple[Row, Row]]) -> Iterator[Row]:
    """Of one row's medians. Its first cost has the target, and the others help to tell noise from change."""
    row = pairs[0][0]
    for place, cost in enumerate(row.costs):
        ours, theirs = (
            statistics.median_low(each.costs[place].amount for each in side)
            for side in zip(*pairs, strict=True)
        )
        cells = (f"{amount:.3g} {cost.unit}" for amount in (ours, theirs))
        work, target = ("The same", None) if place else (row.work, ALLOWED)
        yield Row(work, *cells, ours / theirs, "{:.2f}x", at_most=target)


def compare(suite: Suite, ours: Path, theirs: Path, rounds: int) -> Iterator[Row]:
    """Rows come as the last round measures them."""
    earlier = [list(_round(suite, ours, theirs, number % 2 == 0)) for number in range(1, rounds)]
    for place, pair in enumerate(_round(suite, ours, theirs, we_begin=True)):
        yield from _ratios([pair, *(pairs[place] for pairs in earlier)])
