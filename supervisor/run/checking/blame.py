"""Which result of a stack breaks a check. Pure: the check is passed in."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol


class Prober(Protocol):
    """One check, on the first so many results of one stack."""

    def width(self) -> int:
        """How many sizes it can try at once."""

    def passing(self, sizes: Sequence[int]) -> set[int]:
        """Those that pass. The whole stack, which has failed once, gets a second try."""

    def always_fails(self, size: int) -> bool:
        """Tries one that has failed, until it passes or the failure cannot be chance."""


class Blame(NamedTuple):
    #: The first `good` results passed the check together.
    good: int
    #: 'next' is the result after those; 'base' is the tip under the stack.
    culprit: Literal["next", "base"] | None = None


def find(
    size: int, prober: Prober, good: int = -1, has_shortcut: Callable[[range], bool] = lambda _: False
) -> Blame | None:
    """For a stack that has failed, and whose first `good` results are known to pass.

    `has_shortcut` is shown the places of the last few suspects, once. If it says yes, the answer is None.
    """
    failing, has_asked = {size}, False
    sizes = [size, *_spread(max(good, 0), size, prober.width() - 1)]
    while True:
        passing = prober.passing(sizes)
        good = max([good, *passing])
        failing.update(set(sizes) - passing)
        if good == size:
            return Blame(size)
        bad, width = min(it for it in failing if it > good), prober.width()
        suspects = range(max(good, 0), bad)
        if not has_asked and width > 1 and len(suspects) <= width:
            if has_shortcut(suspects):
                return None
            has_asked = True
        if bad > good + 1:
            sizes = _spread(good, bad, width) if good >= 0 else [0, *_spread(0, bad, width - 1)]
        elif prober.always_fails(bad):
            return Blame(good, "next") if bad else Blame(0, "base")
        else:
            good, sizes = bad, []


def _spread(low: int, high: int, most: int) -> list[int]:
    """At most so many numbers between the two, at even steps."""
    parts = min(most + 1, high - low)
    return [low + (high - low) * part // parts for part in range(1, parts)]
