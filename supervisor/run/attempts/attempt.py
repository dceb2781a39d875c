"""The job `RunAttempt`: from leasing a workspace to saved and judged work."""

from collections.abc import Callable

import msgspec

from boundary.ownership import Ownership
from boundary.words import abridged
from supervisor.errors import Interrupted
from supervisor.git.objects import Objects
from supervisor.journal import causes
from supervisor.journal.causes import AnyCause
from supervisor.journal.records import AttemptRecord
from supervisor.run.attempts import saving
from supervisor.run.attempts.child import Brief, Child
from supervisor.run.attempts.gates import Gates
from supervisor.run.machine.events import AttemptEnded, Result, RunAttempt
from supervisor.run.stopper import Stopper
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, UndoFailed, Workspace, WorkspaceGone

#: Gives a workspace, and the child that is to run in it.
Lease = Callable[[RunAttempt, Brief, Request], tuple[Workspace, Child]]


class Attempts(msgspec.Struct, frozen=True):
    objects: Objects
    ownership: Ownership
    lease: Lease
    gates: Gates
    stopper: Stopper

    def run(self, job: RunAttempt, brief: Brief) -> AttemptEnded:
        """It fills in the job's own copy of the attempt, and gives that back."""
        if brief.allowance and (spent := brief.allowance.spent):
            is_first = len(job.record.attempts) == 1
            return AttemptEnded(None, causes.NotStarted(spent) if is_first else causes.GaveUp(spent))
        return AttemptEnded(attempt := job.record.attempts[-1], self._run(job, brief, attempt))

    def _run(self, job: RunAttempt, brief: Brief, attempt: AttemptRecord) -> Result | AnyCause:
        task, log = job.task, self.gates.folder / (attempt.log or "")
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
        label, patterns = (
            saving.label(job.run.id, attempt.number, task.id),
            task.scope.patterns(self.ownership),
        )
        request = Request(attempt.base, log, label, patterns, task.scope, branch=job.target.single_branch)
        try:
            workspace, child = self.lease(job, brief, request)
        except SetupFailed as error:
            return causes.SetupBroken(error.message)
        try:
            failure = child.run(workspace)
        except Interrupted:
            failure = causes.INTERRUPTED
        # Whatever its exit status: a child may exit 0 when told to stop, with its work half done.
        is_cancelled = self.stopper.requested
        try:
            changes = workspace.collect()
            saved = saving.save(self.objects, job.run.id, job.record, attempt, changes)
        except WorkspaceGone as error:
            workspace.release()
            return causes.AttemptFailed(error.message)
        except UndoFailed:
            raise
        except Exception as error:  # whatever is odd about one workspace, other work must go on
            attempt.notes.append(saving.KEPT)
            return causes.GaveUp(f"could not save its work: {error}")
        outcome = self._judge(job, brief, changes, failure) or saving.outcome_of(
            self.objects, job.run.id, job.record, attempt, changes.entries, saved, task
        )
        try:
            if is_cancelled:
                raise Interrupted
            if isinstance(outcome, Result) and task.gates:
                outcome = self.gates.run(task, outcome, attempt, workspace, changes) or outcome
        except Interrupted:
            outcome = causes.INTERRUPTED
        attempt.accepted = isinstance(outcome, Result)
        workspace.release()
        return outcome

    def _judge(
        self, job: RunAttempt, brief: Brief, changes: Changes, failure: AnyCause | None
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
