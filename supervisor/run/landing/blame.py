"""Which result of a stack breaks the check. Pure: the check is passed in."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Blame(NamedTuple):
    #: The first `good` results passed the check together.
    good: int
    #: 'next' is the result after those; 'base' is the tip under the stack.
    culprit: Literal["next", "base"] | None = None


def find(size: int, passes: Callable[[int], bool]) -> Blame:
    """`passes(n)` checks the first n results. Nothing is blamed for a failure that was seen only once."""
    if passes(size) or passes(size):
        return Blame(size)
    if not (passes(0) or passes(0)):
        return Blame(0, "base")
    good, bad = 0, size
    while bad - good > 1:
        middle = (good + bad) // 2
        if passes(middle):
            good = middle
        else:
            bad = middle
    if bad < size and passes(bad):
        return Blame(bad)
    return Blame(good, "next")
