"""How much of a stack passes every check, and who keeps the rest from passing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from supervisor.run.checking import blame
from supervisor.run.checking.trials import Probe, Trials
from supervisor.run.landing.stacking import Stacker
from supervisor.run.machine.events import Result, Stacked, Trial


class Verdict(NamedTuple):
    #: The stack, with the culprit perhaps moved further up.
    stack: list[Stacked]
    #: Its first `good` results have passed every check, as this commit.
    good: int
    commit: str
    #: 'next' is the result after those; 'base' is the tip under the stack. `failure` is how that failed.
    culprit: Literal["next", "base"] | None = None
    failure: Trial | None = None
    #: Where the base fails: how the whole stack does, if that cannot be chance either.
    failure_of_all: Trial | None = None


class Prefixes(NamedTuple):
    """The `blame.Prober` of one check."""

    trials: Trials
    stack: list[Stacked]
    check: str

    def width(self) -> int:
        return self.trials.width(self.check)

    def passing(self, sizes: Sequence[int]) -> set[int]:
        probes = [Probe(self.stack[:size], 1 + (size == len(self.stack))) for size in sizes]
        verdicts = self.trials.try_each(self.check, probes)
        return {size for size, passed in zip(sizes, verdicts, strict=True) if passed}

    def always_fails(self, size: int) -> bool:
        return self.trials.always_fails(self.stack[:size], self.check)


class Search:
    def __init__(self, trials: Trials, stacker: Stacker, results: Sequence[Result], stack: list[Stacked]):
        self._trials, self._stacker, self._stack = trials, stacker, stack
        self._results = {result.key: result for result in results}
        #: After a suspect has been moved up: how many results are under it.
        self._cleared = -1

    def verdict(self) -> Verdict:
        """A result is blamed only once all under it has passed every check."""
        trials, size, failure = self._trials, len(self._stack), None
        while size and (trial := trials.run(self._stack[:size])).failure:
            good, culprit = self._blame(size, trial.check)
            if culprit == "base":
                is_sure = size == len(self._stack) and trials.always_fails(self._stack, trial.check)
                if is_sure or size < len(self._stack):
                    of_all = trials.failure(self._stack, trial.check) if is_sure else None
                    return Verdict(
                        self._stack, 0, trials.tip, "base", trials.failure([], trial.check), of_all
                    )
            elif culprit:
                size, failure = good, trials.failure(self._stack[: good + 1], trial.check)
        commit = trial.commit if size else trials.tip
        return Verdict(self._stack, size, commit, "next" if failure else None, failure)

    def _blame(self, size: int, check: str) -> blame.Blame:
        def has_shortcut(suspects: range) -> bool:
            return size == len(self._stack) and self._move_up_one_of(suspects, check)

        found = blame.find(size, Prefixes(self._trials, self._stack[:size], check), -1, has_shortcut)
        if found:
            return found
        prober = Prefixes(self._trials, self._stack, check)
        # These are new commits, but nearly always of trees that have been tried, so that nothing runs again.
        found = blame.find(size, prober, self._cleared if prober.passing([self._cleared]) else -1)
        assert found
        return found

    def _move_up_one_of(self, suspects: range, check: str) -> bool:
        """Tries the stack without each suspect: a pass finds the culprit and clears the rest in one run."""
        drafts, options = self._stacker.apart(sign=False), []
        for place in suspects:
            rest, behind = self._without(place)
            if (place or rest) and (stack := self._restack(drafts, place, rest)):
                options.append((place, rest, behind, stack))
        verdicts = self._trials.try_each(check, [Probe(stack) for *_, stack in options])
        # Of two that fail only together, the later answers for it.
        for (place, rest, behind, cleared), passed in reversed([*zip(options, verdicts, strict=True)]):
            if passed and (stack := self._restack(self._stacker, place, rest + behind)):
                self._stack, self._cleared = stack, len(cleared)
                return True
        return False

    def _without(self, place: int) -> tuple[list[Result], list[Result]]:
        """The results above one, that can do without it; and that one with those that cannot."""
        rest, behind = list[Result](), [self._results[self._stack[place].key]]
        for result in (self._results[key] for key, _ in self._stack[place + 1 :]):
            needs = {(result.key[0], need) for need in result.needs}
            (behind if any(other.key in needs for other in behind) else rest).append(result)
        return rest, behind

    def _restack(self, stacker: Stacker, place: int, results: list[Result]) -> list[Stacked] | None:
        """The stack, with these results from that place on. None if one does not apply."""
        under = self._stack[:place]
        above, left_out = stacker.stack_up(under[-1].commit if under else self._trials.tip, results)
        return None if left_out else under + above
