"""What a target's work must pass: `regenerate` and the checks, each reported as it runs."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from boundary.check_inputs import CheckInputs, affected_owners
from boundary.ownership import Ownership
from boundary.verdict import Scope
from boundary.words import abridged
from supervisor.git.entries import Entry, diff_trees
from supervisor.git.pins import Pins
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply
from supervisor.journal.logs import new_log
from supervisor.journal.records import REGENERATE, WHOLE_CHECK, CheckRecord
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.checking.checker import Checker, StepFailed, Subject, scripts_of
from supervisor.run.checking.runs import CheckRun, CheckRuns
from supervisor.run.landing.stacking import Stacker
from supervisor.run.machine.events import Checked, Checking, Noted, Report, Stacked, Target, Trial


class Candidate(NamedTuple):
    """A stack that is ready to be checked, with the commit of `regenerate` on it."""

    subject: Subject
    #: Its tasks, for a person.
    what: str
    #: By check: a digest of its command and its inputs.
    inputs: dict[str, str]


@dataclass
class Checks:
    """Safe from any thread."""

    target: Target
    ownership: Ownership
    checker: Checker
    runs: CheckRuns
    stacker: Stacker
    pins: Pins
    report: Report
    #: Held while `regenerate` runs. Package managers do not share their caches gladly.
    regenerating: threading.Lock

    @cached_property
    def scripts(self) -> dict[str, str]:
        return scripts_of(self.target.check, dict(self.target.named_checks))

    def candidate(
        self, stack: Sequence[Stacked], tip: str, switch: StopSwitch, is_landing: bool
    ) -> Candidate | Trial:
        """`tip` is the commit under the stack. It gives a trial if `regenerate` fails."""
        commit, what = stack[-1].commit if stack else tip, abridged((key[1] for key, _ in stack), 3)
        what = what or "the tip alone"
        subject = Subject(commit, tip, self.target.run, self.target.single_branch)
        if self.scripts or self.ownership.spec.regenerate:
            self.pins.add(commit)
        if script := self.ownership.spec.regenerate:
            regenerated = self._regenerate(script, subject, what, switch, is_landing)
            if regenerated.failure:
                return regenerated
            subject = subject._replace(commit=regenerated.commit)
        if not self.scripts:
            return Candidate(subject, what, {})
        changed = (entry.path for entry in diff_trees(self.stacker.repo.git, tip, subject.commit))
        subject = subject._replace(affected=affected_owners(self.ownership, changed))
        return Candidate(subject, what, self._inputs(subject.commit))

    def run_of(self, name: str, candidate: Candidate, is_first: bool = True) -> CheckRun:
        """A run that has yet to be asked for. One that follows a failure trusts no earlier `setup`."""
        execute = partial(self._execute, candidate, is_first and name != WHOLE_CHECK)
        return CheckRun(name, candidate.inputs[name], candidate.subject.commit, execute)

    def advice(self, tip: str) -> str | None:
        return self.checker.advice(tip, tip)

    def note(self, note: str) -> None:
        self.report(Noted(note, self.target))

    @cached_property
    def _named_inputs(self) -> CheckInputs:
        return CheckInputs(self.ownership)

    @cached_property
    def _rules(self) -> bytes:
        """With other rules, the same changes are other inputs."""
        return hashlib.sha256(ascii((self.ownership.spec, self.target.base)).encode()).digest()

    def _inputs(self, commit: str) -> dict[str, str]:
        """A named check's inputs are told by how they differ from the run's base."""
        digests = {
            name: hashlib.sha256(self._rules + ascii((name, script)).encode())
            for name, script in self.scripts.items()
        }
        for name in digests.keys() - (bounded := self._bounded(changes := self._changes(commit))):
            digests[name].update(self.stacker.objects.tree_of(commit).encode())
        for entry in changes:
            change = ascii(entry).encode()
            for name in self._named_inputs.checks_of(entry.path) & bounded:
                digests[name].update(change)
        return {name: digest.hexdigest()[:32] for name, digest in digests.items()}

    def _changes(self, commit: str) -> list[Entry]:
        return diff_trees(self.stacker.repo.git, self.target.base, commit) if self.target.named_checks else []

    def _bounded(self, changes: list[Entry]) -> set[str]:
        """The checks whose inputs ownership.yaml tells. A changed manifest may add to what one depends on."""
        if not self.target.named_checks:
            return set()
        from boundary.filekinds import is_manifest  # it brings every ecosystem's module

        inputs, written = self._named_inputs, self.ownership.spec.checks
        known = {
            name
            for name, script in self.target.named_checks
            if name in written and written[name].run == script
        }
        for path, old, new in changes:
            if new and is_manifest(path):
                known -= (readers := inputs.by_owner(path))
                if not (old or readers or self.target.check or inputs.is_named(path)):
                    self.note(f"no check names the new {path}; `supervise plan --write` may add one for it")
        return known

    def _execute(
        self, candidate: Candidate, shares_setup: bool, run: CheckRun, is_in_doubt: Callable[[], bool]
    ) -> None:
        script, subject = self.scripts[run.name], candidate.subject

        def check(log: Path) -> bool:
            self.checker.check(run.name, script, subject, log, run.switch, shares_setup)
            return not is_in_doubt()

        record = self._record(run.name, subject.commit)
        record.inputs = run.inputs
        self._step(record, candidate.what, check, lambda: run.awaited)
        run.failure, run.log = record.failure, record.log

    def _regenerate(
        self, script: str, subject: Subject, what: str, switch: StopSwitch, is_landing: bool
    ) -> Trial:
        commit, awaited = subject.commit, time.time() if is_landing else None

        def regenerate(log: Path) -> bool:
            nonlocal commit
            entries, dropped = self.checker.regenerate(script, subject, log, switch)
            if dropped:
                self.note(f"`regenerate` also changed {abridged(dropped)}; only `discard` paths land from it")
            if entries:
                objects, names = self.stacker.objects, (repr(entry.path)[1:-1] for entry in entries)
                message = f"Regenerate {abridged(names, 2)}\n\n{format_stamp(subject.run, None, Scope())}"
                commit = self.stacker.commit(
                    apply(objects, objects.tree_of(commit), entries), commit, message
                )
                self.pins.add(commit)
            return True

        with self.regenerating:
            self._step(record := self._record(REGENERATE, commit), what, regenerate, lambda: awaited)
        return Trial(commit, record.failure, record.log, REGENERATE)

    def _record(self, name: str, commit: str) -> CheckRecord:
        title = name if name in (WHOLE_CHECK, REGENERATE) else f"(check) {name}"
        log = new_log(self.stacker.repo.state_dir, self.target.run, title)
        return CheckRecord(commit, log, time.time(), 0.0, None, name, is_abandoned=True)

    def _step(
        self, record: CheckRecord, what: str, do: Callable[[Path], bool], awaited: Callable[[], float | None]
    ) -> None:
        """`do` raises if the step fails, and else says whether its pass counts."""
        self.report(Checking(what, record.log))
        try:
            record.is_abandoned = not do(self.stacker.repo.state_dir / record.log)
        except StepFailed as error:
            record.failure, record.is_abandoned = str(error), False
        finally:
            record.ended, record.awaited = time.time(), awaited()
            self.report(Checked(self.target, what, record))
