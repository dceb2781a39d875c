"""A task's own tests, run on its work before any person or the check sees it."""

import threading
import time

from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.errors import Interrupted
from supervisor.journal.records import AttemptRecord, GateRecord
from supervisor.processes.protocol import Command, shell
from supervisor.run.context import Context
from supervisor.run.results import Fate
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspace

_ONE_TREE = threading.Lock()


def run_gates(
    context: Context, task: Task, attempt: AttemptRecord, workspace: Workspace, work: Changes
) -> Fate | None:
    """None if all pass. The work is saved already, so nothing that a gate writes can land."""
    if work.in_place:
        return _run(context, task, attempt, workspace, work)
    with _ONE_TREE:
        log = context.ledger.path(attempt.log or "")
        try:
            again = context.workspaces.lease(Request(context.repo.resolve(attempt.saved or ""), log))
        except SetupFailed as error:
            return Fate(task.id, "check_failed", error.message, retry=True)
        try:
            return _run(context, task, attempt, again, Changes())
        finally:
            again.release()


def _run(
    context: Context, task: Task, attempt: AttemptRecord, workspace: Workspace, work: Changes
) -> Fate | None:
    for script in task.gates:
        gate = _run_one(context, task, attempt, workspace, script)
        attempt.gates.append(gate)
        if gate.failure:
            return Fate(
                task.id,
                "check_failed",
                f"the gate `{gate.command}` {gate.failure}",
                retry=True,
                check_log=gate.log,
            )
    before, after = set(work.entries), set(workspace.collect().entries)
    own = {entry.path for entry in before}
    changed = {entry.path for entry in before ^ after if entry.old or entry.path in own}
    if edited := sorted(path for path in changed if path not in context.ownership.discard):
        return Fate(
            task.id,
            "check_failed",
            f"a gate edited {abridged(edited)}, so it passed other work",
            retry=True,
            check_log=gate.log,
        )
    return None


def _run_one(
    context: Context, task: Task, attempt: AttemptRecord, workspace: Workspace, script: str
) -> GateRecord:
    log, started = context.ledger.new_log(f"{task.id} (gate)"), time.monotonic()
    own = {**dict(task.variables), "SUPERVISE_TASK": task.id, "SUPERVISE_ATTEMPT": str(attempt.number)}
    with context.variables(workspace) as variables:
        process = workspace.start(Command(shell(script), context.ledger.path(log), variables | own))
        if ended := process.wait(task.timeout):
            failure = describe_status(ended.status)
        else:
            process.stop()
            process.wait()
            failure = f"timed out after {format_duration(task.timeout or 0)}"
    if context.stopper.requested:
        raise Interrupted
    return GateRecord(script.strip(), failure, time.monotonic() - started, log)
