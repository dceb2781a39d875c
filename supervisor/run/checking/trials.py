"""One job's use of the checks, and the evidence that it gathers."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from supervisor.journal.records import REGENERATE, WHOLE_CHECK
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.checking.checker import title_of
from supervisor.run.checking.checks import Candidate, Checks
from supervisor.run.checking.runs import CheckRun
from supervisor.run.machine.events import Stacked, Trial

#: How many failures in a row are not chance: of any check, and of one that has been seen to be flaky.
_FAILURES, _FAILURES_IF_FLAKY = 2, 4


class Probe(NamedTuple):
    stack: Sequence[Stacked]
    #: How often the check is to have failed there before it is taken at its word.
    tries: int = 1


class Trials:
    """Trials of stacks on one tip. On leaving, it stops the runs that no other job wants.

    Unless it `is_landing`, its runs give way to others, and nobody is taken to wait for them.
    """

    def __init__(
        self, checks: Checks, tip: str, switch: StopSwitch | None = None, is_landing: bool = True
    ) -> None:
        self.checks, self._runs = checks, checks.runs
        #: It may be moved on: what is known of the checks' inputs still holds.
        self.tip = tip
        self._switch, self._is_landing = switch or StopSwitch(), is_landing
        #: By the top of each stack: what is checked; or else each time that `regenerate` failed there.
        self._candidates: dict[str, Candidate] = {}
        self._not_regenerated: dict[str, list[Trial]] = {}
        #: By inputs: the runs that failed.
        self._failed: dict[str, list[CheckRun]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runs.leave(self)
        self._runs.await_stopped()

    def run(self, stack: Sequence[Stacked]) -> Trial:
        """Every check, side by side. It returns at the first failure, while the rest go on."""
        if not (candidate := self._candidate(stack)):
            return self.failure(stack, REGENERATE)
        failed = next((name for name, inputs in candidate.inputs.items() if self._failures(inputs)), None)
        if not failed:
            runs = [self._runs.ask(self, self.checks.run_of(name, candidate)) for name in candidate.inputs]
            self._runs.leave(self, keep=runs)
            self._wait(runs, until_failure=True)
            failed = next((run.name for run in runs if run in self._failed.get(run.inputs, ())), None)
        return self.failure(stack, failed) if failed else Trial(candidate.subject.commit)

    def run_until_sure(self, stack: Sequence[Stacked]) -> Trial:
        """As `run`, but a failure that may be chance is tried again."""
        while (trial := self.run(stack)).failure:
            if self.always_fails(stack, trial.check):
                return self.failure(stack, trial.check)
        return trial

    def width(self, name: str) -> int:
        return 1 if name == REGENERATE else self._runs.width(name)

    def try_each(self, name: str, probes: Sequence[Probe]) -> list[bool]:
        """Whether one check passes on each stack. They run side by side."""
        runs = []
        for stack, tries in probes:
            if (candidate := self._candidate(stack, tries)) and name != REGENERATE:
                failures = self._failures(inputs := candidate.inputs[name])
                if not stack and name == WHOLE_CHECK:  # so that no task answers for what broke on the machine
                    self._runs.forget(inputs)
                if len(failures) < tries:
                    runs.append(self._runs.ask(self, self.checks.run_of(name, candidate, not failures)))
        self._wait(runs)
        return [self._has_passed(stack, name) for stack, _ in probes]

    def always_fails(self, stack: Sequence[Stacked], name: str) -> bool:
        """One failure must be one that no other check can have caused, as by taking its port."""
        if not (candidate := self._candidate(stack, _FAILURES)):
            return True
        while not self._has_passed(stack, name):
            failures = self._failures(candidate.inputs[name])
            enough = _FAILURES_IF_FLAKY if name in self._runs.flaky else _FAILURES
            if len(failures) >= enough and not all(failure.company for failure in failures):
                return True
            self._runs.leave(self)  # else it would wait for checks of a stack that is about to be given up
            (wanted := self.checks.run_of(name, candidate, is_first=False)).alone = True
            self._wait([self._runs.ask(self, wanted)])
        return False

    def failure(self, stack: Sequence[Stacked], name: str) -> Trial:
        """How that check, or `regenerate` before it, last failed on this stack."""
        if not (candidate := self._candidates.get(self._top(stack))):
            return self._not_regenerated[self._top(stack)][-1]
        last = self._failed[candidate.inputs[name]][-1]
        return Trial(candidate.subject.commit, last.failure, last.log, name)

    def _top(self, stack: Sequence[Stacked]) -> str:
        return stack[-1].commit if stack else self.tip

    def _candidate(self, stack: Sequence[Stacked], tries: int = 1) -> Candidate | None:
        """None once `regenerate` has failed on it so many times."""
        top = self._top(stack)
        failures = self._not_regenerated.setdefault(top, [])
        while top not in self._candidates and len(failures) < tries:
            self._switch.check()
            if isinstance(
                made := self.checks.candidate(stack, self.tip, self._switch, self._is_landing), Trial
            ):
                failures.append(made)
                continue
            self._candidates[top] = made
            if failures:
                self.checks.note("`regenerate` failed and then passed on the same tree: it is flaky")
        return self._candidates.get(top)

    def _has_passed(self, stack: Sequence[Stacked], name: str) -> bool:
        candidate = self._candidates.get(self._top(stack))
        return bool(candidate and (name == REGENERATE or self._runs.has_passed(candidate.inputs[name])))

    def _failures(self, inputs: str) -> list[CheckRun]:
        return [] if self._runs.has_passed(inputs) else self._failed.get(inputs, [])

    def _wait(self, runs: list[CheckRun], until_failure: bool = False) -> None:
        for run in self._runs.wait(runs, self._switch, self._is_landing, until_failure):
            if run.failure and run not in (failures := self._failed.setdefault(run.inputs, [])):
                failures.append(run)
            elif run.passed and (failures := self._failed.pop(run.inputs, [])):
                what = f"{title_of(run.name)} failed and then passed on the same tree: it is flaky"
                if self._runs.note_chance(failures):
                    what += ", or cannot run beside another (then set 'check_jobs: 1' in ownership.yaml)"
                self.checks.note(what)
