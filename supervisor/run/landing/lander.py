"""The job `Land`: stacking results on a tip, and moving the tip to what passed the check."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from supervisor.git.refs import set_ref
from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord
from supervisor.run.attempts.gates import Gates
from supervisor.run.landing import blame
from supervisor.run.landing.checks import Checks
from supervisor.run.landing.stacking import Stacker
from supervisor.run.machine.events import (
    Advanced,
    Key,
    Land,
    Noted,
    Refused,
    Report,
    Result,
    Stacked,
    StackedProvisionally,
    Target,
    Trial,
)


class NeedsConflict(Exception):
    """The work of the tasks that one task needs cannot be put together."""


@dataclass
class Lander:
    """Lands on one target. It reports each outcome as soon as it is known."""

    target: Target
    stacker: Stacker
    checks: Checks
    gates: Gates
    report: Report

    def require_room(self, tasks: Iterable[str]) -> None:
        """Raises if it is known beforehand that one of these could not land."""

    def start_for(self, tip: str, run: str, needs: Sequence[str]) -> str:
        """The commit on which a task with these needs is done. A tip has all that has landed."""
        return tip

    def land(self, job: Land) -> None:
        if not job.results:
            self._conclude(job)
            return
        tip, provisional = job.tip, job.provisional
        results = [result for result in job.results if self.passes_gates(result)]
        unlanded = {result.key for result in job.results}
        # One whose need has failed here stays in the queue, where the machine sees to it.
        while results := _with_their_needs(results, unlanded):
            top = provisional[-1].commit if provisional else tip
            stack, left_out = self.stacker.stack_up(top, results)
            kept = _with_their_needs([it for it in results if it.key not in left_out], unlanded)
            if len(kept) < len(stack):  # some were stacked without a need, which was left out
                results = [it for it in results if it.key in left_out or it in kept]
                continue
            if not stack:
                self._refuse([(it, left_out[it.key]) for it in results], job.conflicted, top)
                return
            good, culprit, trials = (0, "base", {}) if provisional else self._search(stack, tip)
            if culprit == "base":
                self.checks.pins.add(stack[-1].commit)
                self.report(StackedProvisionally(self.target, stack, trials.get(len(stack))))
                provisional, good = provisional + stack, len(stack)
            elif good:
                self.advance(stack[:good], tip := trials[good].commit)
            if culprit == "next":
                _, failure, log = trials[good + 1]
                self.report(Refused(self.target, stack[good].key, causes.CheckFailed(failure or "", log)))
            # What was left out waits: the work in its way may yet fail, or else belongs in its next base.
            decided = {key for key, _ in stack[: good + (culprit == "next")]}
            results = [result for result in results if result.key not in decided]
            unlanded -= {key for key, _ in stack[:good]}

    def _refuse(
        self, left_out: list[tuple[Result, causes.AnyCause]], earlier: list[Result], tip: str
    ) -> None:
        rivals, conflicted = self.stacker.rivals_on(tip), {result.key: result for result in earlier}
        refusals = []
        for result, cause in left_out:
            found: tuple[Key, ...] = ()
            if isinstance(cause, causes.Conflicted):
                found = rivals.among(list(conflicted.values()), result)
                conflicted[result.key] = result
            refusals.append(Refused(self.target, result.key, cause, found))
        for refusal in refusals:
            self.report(refusal)

    def passes_gates(self, result: Result) -> bool:
        if task := result.gated_by:
            self.checks.pins.add(result.commit)
            attempt = AttemptRecord(result.attempt, self.stacker.repo.resolve(f"{result.commit}^"))
            if failure := self.gates.run_afresh(task, result, attempt):
                self.report(Refused(self.target, result.key, failure))
                return False
        return True

    def _search(self, stack: list[Stacked], tip: str) -> tuple[int, str | None, dict[int, Trial]]:
        trials: dict[int, Trial] = {}

        def passes(size: int) -> bool:
            trial = self.checks.run(stack[:size], tip)
            if size in trials and not trial.failure:
                self._note("the check failed and then passed on the same tree: it is flaky")
            trials[size] = trial
            return trial.failure is None

        good, culprit = blame.find(len(stack), passes)
        if culprit == "base":
            self._note(f"the base already fails the check: {trials[0].failure}")
            if advice := self.checks.advice(tip):
                self._note(advice)
        return good, culprit, trials

    def _conclude(self, job: Land) -> None:
        """The provisional stack lands whole, or not at all."""
        trial = job.provisional_trial or self.checks.run_twice(job.provisional, job.tip)
        if trial.failure:
            for key, _ in job.provisional:
                self.report(Refused(self.target, key, causes.BaseFails(log=trial.log)))
        else:
            self.advance(job.provisional, trial.commit)

    def advance(self, stack: list[Stacked], tip: str) -> None:
        """The ref moves first: it decides what landed, and recovery mends the journal from it."""
        set_ref(self.stacker.objects.git, self.target.ref, tip)
        self.report(Advanced(self.target, tip, stack))

    def _note(self, note: str) -> None:
        self.report(Noted(note, self.target))


def _with_their_needs(results: list[Result], unlanded: set[Key]) -> list[Result]:
    """The results whose needs, as far as those are among `unlanded`, come before them."""
    kept: dict[Key, Result] = {}
    for result in results:
        needs = ((result.key[0], need) for need in result.needs)
        if all(key in kept or key not in unlanded for key in needs):
            kept[result.key] = result
    return list(kept.values())
