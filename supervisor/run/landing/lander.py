"""The job `Land`: stacking results on a tip, and moving the tip to what passed the check."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from supervisor.git.refs import set_ref
from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.attempts.gates import Gates
from supervisor.run.checking.checks import Checks
from supervisor.run.checking.search import Search, Verdict
from supervisor.run.checking.trials import Trials
from supervisor.run.landing.stacking import Stacker
from supervisor.run.machine.events import (
    Advanced,
    CheckAhead,
    CheckedAhead,
    CheckedForReview,
    CheckForReview,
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
        with Trials(self.checks, job.tip) as trials:
            if job.results:
                self._land_results(job, trials)
            else:
                self._conclude(job, trials)

    def _land_results(self, job: Land, trials: Trials) -> None:
        provisional = job.provisional
        results = [result for result in job.results if self.passes_gates(result)]
        unlanded = {result.key for result in job.results}
        # One whose need has failed here stays in the queue, where the machine sees to it.
        while results := _with_their_needs(results, unlanded):
            top = provisional[-1].commit if provisional else trials.tip
            stack, left_out = self.stacker.stack_up(top, results)
            kept = _with_their_needs([it for it in results if it.key not in left_out], unlanded)
            if len(kept) < len(stack):  # some were stacked without a need, which was left out
                results = [it for it in results if it.key in left_out or it in kept]
                continue
            if not stack:
                for refusal in self._refusals(
                    [(it, left_out[it.key]) for it in results], job.conflicted, top
                ):
                    self.report(refusal)
                return
            verdict = (
                Verdict(stack, 0, top, "base")
                if provisional
                else self._search(trials, self.stacker, kept, stack)
            )
            stack, good, commit, culprit, failure, _ = verdict
            if culprit == "base":
                self.checks.pins.add(stack[-1].commit)
                self.report(StackedProvisionally(self.target, stack, verdict.failure_of_all))
                provisional, good = provisional + stack, len(stack)
            elif good:
                self.advance(stack[:good], commit)
                trials.tip = commit
            if culprit == "next" and failure:
                self.report(self._blamed(stack[good].key, failure))
            # What was left out waits: the work in its way may yet fail, or else belongs in its next base.
            decided = {key for key, _ in stack[: good + (culprit == "next")]}
            results = [result for result in results if result.key not in decided]
            unlanded -= {key for key, _ in stack[:good]}

    def check_ahead(self, job: CheckAhead, switch: StopSwitch) -> CheckedAhead:
        stack, _ = self.stacker.apart(sign=False).stack_up(job.tip, job.results)
        with Trials(self.checks, job.tip, switch, is_landing=False) as trials:
            return CheckedAhead(not trials.run(stack).failure)

    def check_for_review(self, job: CheckForReview, switch: StopSwitch) -> CheckedForReview:
        result, stacker = job.result, self.stacker.apart()
        try:
            tip = self.start_for(job.tip, result.key[0], result.needs)
        except NeedsConflict as conflict:
            return CheckedForReview(Refused(self.target, result.key, causes.GaveUp(str(conflict))))
        stack, left_out = stacker.stack_up(tip, [result])
        if not stack:
            return CheckedForReview(self._refusals([(result, left_out[result.key])], job.conflicted, tip)[0])
        with Trials(self.checks, tip, switch) as trials:
            verdict = self._search(trials, stacker, [result], stack)
        if verdict.culprit == "next" and verdict.failure:
            return CheckedForReview(self._blamed(result.key, verdict.failure))
        return CheckedForReview(base_fails=verdict.culprit == "base")

    def run_checks(self, stack: Sequence[Stacked], tip: str) -> Trial:
        """For a stack that lands whole or not at all. `tip` is the commit under it."""
        with Trials(self.checks, tip) as trials:
            return trials.run_until_sure(stack)

    def _blamed(self, key: Key, trial: Trial) -> Refused:
        return Refused(self.target, key, causes.CheckFailed(trial.failure or "", trial.log))

    def _refusals(
        self, left_out: list[tuple[Result, causes.AnyCause]], earlier: list[Result], tip: str
    ) -> list[Refused]:
        rivals, conflicted = self.stacker.rivals_on(tip), {result.key: result for result in earlier}
        refusals = []
        for result, cause in left_out:
            found: tuple[Key, ...] = ()
            if isinstance(cause, causes.Conflicted):
                found = rivals.among(list(conflicted.values()), result)
                conflicted[result.key] = result
            refusals.append(Refused(self.target, result.key, cause, found))
        return refusals

    def passes_gates(self, result: Result) -> bool:
        if task := result.gated_by:
            self.checks.pins.add(result.commit)
            attempt = AttemptRecord(result.attempt, self.stacker.repo.resolve(f"{result.commit}^"))
            if failure := self.gates.run_afresh(task, result, attempt):
                self.report(Refused(self.target, result.key, failure))
                return False
        return True

    def _search(
        self, trials: Trials, stacker: Stacker, results: list[Result], stack: list[Stacked]
    ) -> Verdict:
        verdict = Search(trials, stacker, results, stack).verdict()
        if verdict.culprit == "base" and verdict.failure:
            self._note(f"the base already fails the check: {verdict.failure.failure}")
            if advice := self.checks.advice(trials.tip):
                self._note(advice)
        return verdict

    def _conclude(self, job: Land, trials: Trials) -> None:
        """The provisional stack lands whole, or not at all."""
        trial = job.provisional_trial or trials.run_until_sure(job.provisional)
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
