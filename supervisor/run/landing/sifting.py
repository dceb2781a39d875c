"""Finding the part of some checked work that can stand on a commit without the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from supervisor.run.checking import blame
from supervisor.run.landing.lander import Lander
from supervisor.run.machine.events import Key, Result, Stacked, Trial


class Sifted(NamedTuple):
    stack: list[Stacked]
    #: What passed the check: the top of the stack, or the commit of `regenerate` on it.
    tip: str


class _OneByOne(NamedTuple):
    """The `blame.Prober` of a test whose failures are sure."""

    passes: Callable[[int], bool]

    def width(self) -> int:
        return 1

    def passing(self, sizes: Sequence[int]) -> set[int]:
        return set(filter(self.passes, sizes))

    def always_fails(self, size: int) -> bool:
        return True


def sift(
    lander: Lander, head: str, results: Sequence[Result], without: set[Key], fits: Callable[[str], bool]
) -> Sifted | None:
    """Leaves out also what needs those, or conflicts or fails without them. `fits` must hold of the tip."""
    left, trials = set(without), dict[int, Trial]()

    def passes(size: int) -> bool:
        trial = trials[size] = lander.run_checks(stack[:size], head)
        return not trial.failure and fits(trial.commit)

    while True:
        for result in results:  # needs come first
            if any((result.key[0], need) in left for need in result.needs):
                left.add(result.key)
        stack, left_out = lander.stacker.stack_up(head, [it for it in results if it.key not in left])
        if left_out:
            left |= left_out.keys()
            continue
        found = blame.find(len(stack), _OneByOne(passes)) if stack else None
        if not found or found.culprit == "base":
            return None
        if not found.culprit:
            return Sifted(stack, trials[found.good].commit)
        left.add(stack[found.good].key)
