"""A child that is one turn of a warm worker.

When its turn ends, the process is paused and all that it spawned is killed. Only then are the files read. It
is replaced after a timeout, a spent budget, a crash or a protocol error, or if it works on after its turn.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from boundary.verdict import Change, Violation
from supervisor.agents.acp.worker import Turn, Worker
from supervisor.agents.edit_hook.judging import violation_of
from supervisor.agents.edit_hook.rules import Rules
from supervisor.agents.mailbox.setup import Mailbox
from supervisor.agents.protocol import Site, Transcript
from supervisor.errors import SuperviseError
from supervisor.gateway.front import Lane
from supervisor.journal.causes import AnyCause
from supervisor.processes.protocol import Process
from supervisor.run.attempts.child import Brief, Child, ChildTools
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.attempts.resuming import NEW_CONVERSATION, not_resumed
from supervisor.run.features.warm import WorkerSlot
from supervisor.run.machine.events import RunAttempt
from supervisor.workspaces.protocol import Workspace


class WarmChild(Child):
    def __init__(self, tools: ChildTools, job: RunAttempt, brief: Brief, slot: WorkerSlot) -> None:
        super().__init__(tools, job, brief)
        self._slot = slot
        self._turn: Turn | None = None

    def run(self, workspace: Workspace) -> AnyCause | None:
        slot, attempt = self._slot, self._attempt
        if slot.replaced:
            attempt.notes.append(f"it has a new warm agent in place of the last: {slot.replaced}")
            slot.replaced = None
        try:
            failure = super().run(workspace)
        except BaseException:
            slot.dismiss()
            raise
        if turn := self._turn:
            if turn.ready and attempt.started:
                attempt.startup = turn.ready - attempt.started
            if turn.not_resumed and attempt.continues is not None:
                attempt.notes.append(
                    f"{NEW_CONVERSATION}: {not_resumed(attempt.continues, turn.not_resumed)}"
                )
            if session := turn.conversation.session:
                slot.sessions[self._job.name, attempt.number] = session
        if worker := slot.worker:
            if self._lane and self._lane.halt:
                worker.retire_reason = worker.retire_reason or "it had to be stopped"
            if worker.retire_reason:
                attempt.notes.append(f"its warm agent gets no further task: {worker.retire_reason}")
        return failure

    def _earlier_lane(self) -> Lane | None:
        return self._slot.lane

    def _mailbox(self, scratch: Path) -> Mailbox:
        slot = self._slot
        slot.mailbox = slot.mailbox or super()._mailbox(slot.scratch(self._tools.scratch))
        return slot.mailbox

    def _start(
        self, workspace: Workspace, site: Site, variables: dict[str, str], log: Path
    ) -> tuple[Process, Transcript]:
        slot, lane = self._slot, self._lane
        self._attempt.warm, slot.lane = slot.worker is not None, lane
        if not slot.worker:
            # A process cannot be given new variables, so it gets none that are one task's.
            lasting = slot.resources.enter_context(
                workspace_variables(self._job.run.id, self._tools.ports, slot)
            )
            scratch = slot.scratch(self._tools.scratch)
            home = Site(slot.root, scratch, scratch / "prompt.txt", site.gateway, ())
            lasting |= self._mailbox(site.scratch).variables
            slot.worker = Worker(
                slot.program,
                home,
                lasting,
                lambda command: slot.start(replace(command, programs=site.mailbox)),
            )
        prompt = site.prompt_file.read_text(encoding="utf-8")
        # Only this worker's own: asked to load another's, programs refuse, or work in that one's folder.
        continued = self._attempt.continues
        session = slot.sessions.pop((self._job.name, continued), None)
        turn = self._turn = slot.worker.take(prompt, log, partial(_violations, self._rules(site)), session)
        if continued is not None and not session:
            why = f"the warm agent of attempt {continued} is busy or gone"
            self._attempt.notes.append(f"{NEW_CONVERSATION}: {why}")
        if lane:
            turn.asking = lambda: lane.busy
        return turn, turn


def _violations(rules: Rules, changes: Sequence[Change]) -> list[Violation]:
    try:
        return list(filter(None, (violation_of(rules, change.path) for change in changes)))
    except SuperviseError:  # the child has broken its repository, and the verdict will judge its files
        return []
