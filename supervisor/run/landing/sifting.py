"""Finding the part of some checked work that can stand on a commit without the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from supervisor.journal import causes
from supervisor.run.landing import blame
from supervisor.run.landing.lander import Lander
from supervisor.run.machine.events import Key, Result, Stacked, Trial


class Sifted(NamedTuple):
    stack: list[Stacked]
    #: What passed the check: the top of the stack, or the commit of `regenerate` on it.
    tip: str
    #: The rest, each with why. It is `NothingToLand` for work that is there already.
    left: dict[Key, causes.AnyCause]


def sift(
    lander: Lander,
    head: str,
    results: Sequence[Result],
    left: dict[Key, causes.AnyCause],
    fits: Callable[[str], bool] = lambda tip: True,
) -> Sifted | Trial:
    """`left` are out from the start, and `fits` must hold of the tip. A trial is that of a failing `head`."""
    left, trials = dict(left), dict[int, Trial]()

    def passes(size: int) -> bool:
        trial = trials[size] = lander.checks.run(stack[:size], head)
        return not trial.failure and fits(trial.commit)

    while True:
        for result in results:  # needs come first
            for need in result.needs:
                why = left.get((result.key[0], need))
                if why and not isinstance(why, causes.NothingToLand):
                    left.setdefault(result.key, causes.NeedMissing(need))
        stack, left_out = lander.stacker.stack_up(head, [it for it in results if it.key not in left])
        if left_out:
            left |= left_out
            continue
        good, culprit = blame.find(len(stack), passes) if stack else (0, None)
        if culprit == "base":
            return trials[0]
        if good == len(stack):
            return Sifted(stack, trials[good].commit if stack else head, left)
        if culprit:
            _, failure, log = trials[good + 1]
            left[stack[good].key] = causes.CheckFailed(failure or "", log)
