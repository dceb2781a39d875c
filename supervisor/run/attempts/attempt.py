"""The job `RunAttempt`: from leasing a workspace to saved and judged work."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace

import msgspec

from boundary.ownership import Ownership
from boundary.words import abridged
from supervisor.errors import Interrupted
from supervisor.git.objects import Objects
from supervisor.git.refs import work_ref
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.causes import AnyCause
from supervisor.journal.records import AttemptRecord, ScopeRecord
from supervisor.run.attempts import earlier_work, saving
from supervisor.run.attempts.child import Brief, Child
from supervisor.run.attempts.earlier_work import EarlierWork
from supervisor.run.attempts.gates import Gates
from supervisor.run.machine.events import AttemptEnded, ChildEnded, Progressed, Report, Result, RunAttempt
from supervisor.run.stopper import Stopper
from supervisor.workspaces.protocol import (
    Changes,
    Request,
    SetupFailed,
    UndoFailed,
    WorkerLost,
    Workspace,
    WorkspaceGone,
    work_label,
)

#: Gives a workspace, and the child that is to run in it.
Lease = Callable[[RunAttempt, Brief, Request], tuple[Workspace, Child]]


class Attempts(msgspec.Struct, frozen=True):
    objects: Objects
    ownership: Ownership
    lease: Lease
    gates: Gates
    stopper: Stopper
    repo: Repository
    report: Report

    def run(self, job: RunAttempt, brief: Brief) -> AttemptEnded:
        """It fills in the job's own copy of the attempt, and gives that back."""
        if brief.allowance and (spent := brief.allowance.spent):
            is_first = len(job.record.attempts) == 1
            return AttemptEnded(None, causes.NotStarted(spent) if is_first else causes.GaveUp(spent))
        attempt = job.record.attempts[-1]
        try:
            return AttemptEnded(attempt, self._run(job, brief, attempt))
        except WorkerLost as error:
            attempt.worker = error.worker
            if attempt.started and not attempt.ended:
                attempt.ended = time.time()
            is_cancelled = self.stopper.requested or brief.control.stopped
            return AttemptEnded(
                attempt, causes.INTERRUPTED if is_cancelled else causes.AttemptFailed(error.message)
            )

    def _run(self, job: RunAttempt, brief: Brief, attempt: AttemptRecord) -> Result | AnyCause:
        task, log = job.task, self.gates.folder / (attempt.log or "")
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
        label, patterns = (
            work_label(job.run.id, attempt.number, task.id),
            task.scope.patterns(self.ownership),
        )
        request = Request(attempt.base, log, label, patterns, task.scope, branch=job.target.single_branch)
        try:
            workspace, child = self._lease_with_earlier_work(job, brief, request)
        except SetupFailed as error:
            attempt.worker = error.worker
            return causes.SetupBroken(error.message)
        except Interrupted:
            if self.stopper.requested or not brief.control.stopped:
                raise
            return causes.INTERRUPTED
        try:
            failure = child.run(workspace)
        except Interrupted:
            failure = causes.INTERRUPTED
        if scope := brief.control.scope:
            job = msgspec.structs.replace(job, task=(task := replace(task, scope=scope)))
            job.record.scope = ScopeRecord.of(scope)
        self.report(ChildEnded(job.name))
        # Whatever its exit status: a child may exit 0 when told to stop, with its work half done.
        is_cancelled = self.stopper.requested or brief.control.stopped
        try:
            changes = workspace.collect()
            saved = saving.save(self.objects, job.run.id, job.record, attempt, changes)
        except WorkspaceGone as error:
            workspace.release()
            return causes.AttemptFailed(error.message)
        except (UndoFailed, WorkerLost):
            raise
        except Exception as error:  # whatever is odd about one workspace, other work must go on
            attempt.notes.append("its work stays on its worker" if attempt.worker else saving.KEPT)
            return causes.GaveUp(f"could not save its work: {error}")
        outcome = self._judge(job, brief, child, changes, failure) or saving.outcome_of(
            self.objects, self.ownership, job.run.id, job.record, attempt, changes.entries, saved, task
        )
        try:
            if is_cancelled:
                raise Interrupted
            if attempt.question and not isinstance(outcome, causes.Parked):
                outcome = causes.Asks(attempt.question.text)
            if isinstance(outcome, Result) and task.gates:
                gates = msgspec.structs.replace(self.gates, control=brief.control)
                outcome = gates.run(task, outcome, attempt, workspace, changes) or outcome
        except Interrupted:
            outcome = causes.INTERRUPTED
        attempt.accepted = isinstance(outcome, Result)
        workspace.release()
        return outcome

    def _lease_with_earlier_work(
        self, job: RunAttempt, brief: Brief, request: Request
    ) -> tuple[Workspace, Child]:
        """Where that cannot be had, the attempt starts afresh."""
        attempt, work = job.record.attempts[-1], self._earlier_work(job)
        workspace, child = self.lease(job, brief, replace(request, also_reads=work.tree if work else None))
        if not work:
            return workspace, child
        try:
            if earlier_work.check_out(workspace, work, request.log):
                return workspace, child
        except Interrupted:
            pass
        workspace.release()
        if self.stopper.requested:
            raise Interrupted
        attempt.notes.append(
            f"git could not check out the work of attempt {attempt.continues}, so it began afresh"
        )
        attempt.continues, attempt.conflicts, attempt.left_out = None, [], []
        return self.lease(job, brief, request)

    def _earlier_work(self, job: RunAttempt) -> EarlierWork | None:
        attempt = job.record.attempts[-1]
        if attempt.continues is None:
            return None
        earlier = job.record.attempts[attempt.continues - 1]
        if earlier.saved != work_ref(job.run.id, job.record.id, earlier.number):  # it changed no file
            attempt.left_out = [*earlier.left_out]
            return None
        if not (commit := self.repo.lookup(earlier.saved or "")):
            attempt.notes.append(f"the saved work of attempt {earlier.number} is gone, so it began afresh")
            attempt.continues = None
            return None
        work = earlier_work.merge_into_base(
            self.objects, self.ownership, job.task.merges, earlier, commit, attempt.base
        )
        attempt.conflicts, attempt.left_out = work.conflicts, work.left_out
        if work.conflicts:  # so that the markers are known of, whatever becomes of this process
            self.report(Progressed(job.name, copy.deepcopy(attempt)))
        return work

    def _judge(
        self, job: RunAttempt, brief: Brief, child: Child, changes: Changes, failure: AnyCause | None
    ) -> AnyCause | None:
        """What, apart from the verdict on its paths, keeps the work from landing."""
        attempt = job.record.attempts[-1]
        changed = [entry.change for entry in changes.entries] + [change for change, _ in changes.unlandable]
        saving.judge_attempt(self.ownership, job.run, job.task.scope, attempt, changed)
        if changes.rejection and not isinstance(failure, causes.Parked):
            is_last = failure and not failure.may_retry
            return (
                causes.TrespassedAndGaveUp(changes.rejection)
                if is_last
                else causes.Trespassed(changes.rejection)
            )
        # A stray change is the graver fault, and a question explains the missing work.
        if not (failure or attempt.violations or attempt.question):
            failure = child.unmade_writes(changes)
        if brief.verify and (not failure or isinstance(failure, causes.ChildFailed)):
            failure = brief.verify(attempt, changes, failure)
        if failure or attempt.violations:
            return failure
        if changes.unlandable:
            paths = (f"{change.path} ({why})" for change, why in changes.unlandable)
            return causes.AttemptFailed(f"cannot land {abridged(paths, 3)}")
        if changes.aside and not changes.entries:
            return causes.AttemptFailed(f"left its work in git ({abridged(changes.aside)}), not in its files")
        if (changes.ignored or changes.private) and not changes.entries:
            return causes.NothingToLand("added only files that git ignores")
        return None
