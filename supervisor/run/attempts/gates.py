"""A task's own tests, run on its work before any person or the check sees it."""

import time
from pathlib import Path

import msgspec

from boundary.patterns import PatternSet
from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.errors import Interrupted
from supervisor.journal.causes import CheckFailed
from supervisor.journal.logs import new_log
from supervisor.journal.records import AttemptRecord, GateRecord
from supervisor.processes.awake import wait_or_stop
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, shell
from supervisor.run.attempts.control import Control
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.machine.events import Result
from supervisor.run.stopper import Stopper
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspace, Workspaces


class Gates(msgspec.Struct, frozen=True):
    workspaces: Workspaces
    ports: Ports
    #: The journal's, where the logs go.
    folder: Path
    discard: PatternSet
    stopper: Stopper
    #: That of the attempt whose work they judge, if it is under way.
    control: Control = msgspec.field(default_factory=Control)

    def run(
        self, task: Task, result: Result, attempt: AttemptRecord, workspace: Workspace, work: Changes
    ) -> CheckFailed | None:
        """None if all pass. The work is saved already, so nothing that a gate writes can land."""
        if not work.in_place:
            return self.run_afresh(task, result, attempt)
        for script in task.gates:
            attempt.gates.append(gate := self._run_one(task, result.key[0], attempt, workspace, script))
            if gate.failure:
                return CheckFailed(f"the gate `{gate.command}` {gate.failure}", gate.log)
        before, after = set(work.entries), set(workspace.collect().entries)
        own = {entry.path for entry in before}
        changed = {entry.path for entry in before ^ after if entry.old or entry.path in own}
        if edited := sorted(path for path in changed if path not in self.discard):
            return CheckFailed(f"a gate edited {abridged(edited)}, so it passed other work", gate.log)
        return None

    def run_afresh(self, task: Task, result: Result, attempt: AttemptRecord) -> CheckFailed | None:
        """In a new workspace, for work that no longer has one."""
        log = attempt.log or new_log(self.folder, result.key[0], f"{task.id} (setup)")
        try:
            workspace = self.workspaces.lease(Request(result.commit, self.folder / log))
        except SetupFailed as error:
            return CheckFailed(error.message, log)
        try:
            return self.run(task, result, attempt, workspace, Changes())
        finally:
            workspace.release()

    def _run_one(
        self, task: Task, run: str, attempt: AttemptRecord, workspace: Workspace, script: str
    ) -> GateRecord:
        log, started = new_log(self.folder, run, f"{task.id} (gate)"), time.monotonic()
        own = {**dict(task.variables), "SUPERVISE_TASK": task.id, "SUPERVISE_ATTEMPT": str(attempt.number)}
        own["SUPERVISE_BASE"] = attempt.base
        with workspace_variables(run, self.ports, workspace) as variables:
            process = workspace.start(Command(shell(script), self.folder / log, variables | own))
            self.control.watch(process)
            ended = wait_or_stop(process, task.timeout)
        if self.stopper.requested or self.control.stopped:
            raise Interrupted
        failure = (
            describe_status(ended.status)
            if ended
            else f"timed out after {format_duration(task.timeout or 0)}"
        )
        return GateRecord(script.strip(), failure, time.monotonic() - started, log)
