"""One trial of a stack: `regenerate` and the check, reported as they happen."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from boundary.verdict import Scope
from boundary.words import abridged
from supervisor.git.pins import Pins
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply
from supervisor.journal.logs import new_log
from supervisor.journal.records import CheckRecord
from supervisor.run.landing.checker import Checker, StepFailed, explain_withheld
from supervisor.run.landing.stacking import Stacker
from supervisor.run.machine.events import Checked, Checking, Noted, Report, Stacked, Target, Trial


class Checks(msgspec.Struct, frozen=True):
    target: Target
    regenerate: str | None
    checker: Checker
    stacker: Stacker
    pins: Pins
    report: Report

    def run(self, stack: Sequence[Stacked], tip: str) -> Trial:
        """`tip` is the commit under the stack."""
        target, commit, folder = self.target, stack[-1].commit if stack else tip, self.stacker.repo.state_dir
        if not target.check and not self.regenerate:
            return Trial(commit)
        log, started, failure, counts = new_log(folder, target.run, "(check)"), time.time(), None, False
        self.pins.add(commit)
        self.report(Checking(what := abridged((key[1] for key, _ in stack), 3) or "the tip alone"))
        try:
            if self.regenerate:
                commit = self._regenerate(self.regenerate, commit, tip, folder / log)
            if target.check:
                counts = True
                self.checker.check(target.check, commit, tip, folder / log, target.run, target.single_branch)
        except StepFailed as error:
            failure = str(error)
        self.report(Checked(target, what, CheckRecord(commit, log, started, time.time(), failure), counts))
        return Trial(commit, failure, log)

    def run_twice(self, stack: Sequence[Stacked], tip: str) -> Trial:
        """A failure that is seen once may be chance."""
        trial = self.run(stack, tip)
        return self.run(stack, tip) if trial.failure else trial

    def advice(self, tip: str) -> str | None:
        return explain_withheld(self.checker.withheld(tip, tip))

    def _regenerate(self, script: str, commit: str, tip: str, log: Path) -> str:
        target, objects = self.target, self.stacker.objects
        entries, dropped = self.checker.regenerate(script, commit, tip, log, target.run, target.single_branch)
        if dropped:
            note = f"`regenerate` also changed {abridged(dropped)}; only `discard` paths land from it"
            self.report(Noted(note, target))
        if not entries:
            return commit
        subject = f"Regenerate {abridged((repr(entry.path)[1:-1] for entry in entries), 2)}"
        message = f"{subject}\n\n{format_stamp(target.run, None, Scope())}"
        commit = self.stacker.commit(apply(objects, objects.tree_of(commit), entries), commit, message)
        self.pins.add(commit)
        return commit
