"""One attempt at one task: from leasing a workspace to saved and judged work."""

import time

from boundary.words import abridged
from supervisor.config.tasks import Item, Task
from supervisor.errors import Interrupted
from supervisor.git.trees import file_at
from supervisor.journal.records import AttemptRecord
from supervisor.run import results
from supervisor.run.child import Child, Failure
from supervisor.run.context import Context
from supervisor.run.gates import run_gates
from supervisor.run.maps import has_content
from supervisor.run.results import Fate
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspace, WorkspaceGone


class Attempt:
    def __init__(self, context: Context, task: Task, base: str, queued: float) -> None:
        self._context = context
        self._ledger = context.ledger
        self._task = task
        self._record = self._ledger.tasks[task.id]
        self._attempt = AttemptRecord(
            len(self._record.attempts) + 1, base, queued=queued, admitted=time.time()
        )

    def run(self) -> Fate:
        name, attempt = self._task.id, self._attempt
        allowance = self._context.allowances.get(self._task.item.map) if self._task.item else None
        if allowance and (spent := allowance.spent):
            return Fate(name, "failed" if self._record.attempts else "skipped", spent)
        attempt.log = self._ledger.new_log(name)
        self._record.attempts.append(attempt)
        self._ledger.move(name, "running")
        scope = self._task.scope.patterns(self._context.ownership)
        request = Request(
            attempt.base,
            self._ledger.path(attempt.log),
            results.label(self._ledger.run.id, attempt.number, name),
            scope,
            branch=self._ledger.run.single_target,
        )
        if attempt.base != self._ledger.run.head:
            self._context.pins.add(attempt.base)
        try:
            workspace, child = self._lease(request)
        except SetupFailed as error:
            return Fate(name, "failed", error.message)
        try:
            failure = child.run(workspace)
        except Interrupted:
            failure = Failure("interrupted")
        # Whatever its exit status: a child may exit 0 when told to stop, with its work half done.
        if cancelled := self._context.stopper.requested:
            failure = Failure("interrupted")
        try:
            harvest = workspace.collect()
            results.save(self._context.objects, self._ledger.run.id, self._record, attempt, harvest)
        except WorkspaceGone as error:
            workspace.release()
            return Fate(name, "failed", error.message, retry=True)
        except Exception as error:  # whatever is odd about one workspace, other work must go on
            attempt.notes.append(results.KEPT)
            return Fate(name, "failed", f"could not save its work: {error}")
        fate = self._judge(harvest, failure)
        if fate.result and self._task.gates:
            self._ledger.save(self._record)  # or, after a kill, the gates' edits would be saved as its own
            try:
                fate = run_gates(self._context, self._task, attempt, workspace, harvest) or fate
            except Interrupted:
                fate = Fate(name, "cancelled", "interrupted")
        attempt.accepted = fate.result is not None
        self._ledger.save(self._record)
        workspace.release()
        return Fate(name, "cancelled", "interrupted") if cancelled else fate

    def _lease(self, request: Request) -> tuple[Workspace, Child]:
        context, task = self._context, self._task
        if not (task.agent and task.agent.acp):
            return context.workspaces.lease(request), Child(context, task, self._record)
        from supervisor.run.warm_child import WarmChild  # it brings asyncio and psutil

        slot = context.workers.lease(task.agent.acp, request)
        return slot, WarmChild(context, task, self._record, slot)

    def _judge(self, harvest: Changes, failure: Failure | None) -> Fate:
        name, attempt = self._task.id, self._attempt
        changes = [entry.change for entry in harvest.entries] + [change for change, _ in harvest.unlandable]
        results.judge_attempt(self._context, self._task.scope, attempt, changes)
        if harvest.rejection and not (failure and failure.parked):
            return Fate(name, "rejected", harvest.rejection, retry=not failure or failure.retry)
        if self._task.item and (not failure or failure.own_word):
            failure = self._judge_item(self._task.item, harvest, failure)
        if not failure and not attempt.violations:
            if harvest.unlandable:
                paths = (f"{change.path} ({why})" for change, why in harvest.unlandable)
                failure = Failure(f"cannot land {abridged(paths, 3)}")
            elif harvest.aside and not harvest.entries:
                failure = Failure(f"left its work in git ({abridged(harvest.aside)}), not in its files")
            elif (harvest.ignored or harvest.private) and not harvest.entries:
                return Fate(name, "unchanged", "added only files that git ignores")
        if failure and failure.parked:
            return Fate(name, "pending", f"parked: {failure.reason}")
        if failure:
            return Fate(name, "failed", failure.reason, retry=failure.retry)
        return results.fate_of(self._context, self._record, attempt, harvest.entries)

    def _judge_item(self, item: Item, harvest: Changes, said: Failure | None) -> Failure | None:
        """An item is done when its output is there, whatever the child says."""
        objects = self._context.objects
        written = next((entry for entry in harvest.entries if entry.path == item.output), None)
        output = (
            written.new if written else file_at(objects, objects.tree_of(self._attempt.base), item.output)
        )
        if not has_content(output):
            lack = "its output is empty" if output else "its output is missing"
            return None if self._attempt.violations else Failure(f"{lack} ({said.reason})" if said else lack)
        # An output that was there before, as an item edited in place always is, proves nothing.
        return None if written and item.output != item.path else said
