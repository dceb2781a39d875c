"""Why a task cannot be stopped, sent a message, retried or edited as it stands, and what to do instead.

A sender asks before it starts a run for its command, and the machine asks again.
"""

import shlex

from supervisor.journal import causes
from supervisor.journal.commands import Retry, SaveEdits, Send, StopTasks
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.run.machine.events import Fault


def refusal(
    command: StopTasks | Send | Retry | SaveEdits,
    run: RunRecord,
    task: TaskRecord,
    is_reopening: bool = False,
) -> Fault | None:
    """A run that `is_reopening` has only just put the work that it had left back in the landing queue."""
    match command:
        case StopTasks():
            return _of_a_dead_run(run, task) or _ended(task, "so there is nothing to stop", "")
        case Send():
            return _of_a_dead_run(run, task) or _to_send(command, task)
        case Retry():
            return None if is_reopening and task.state == "checking" else _to_retry(run, task)
        case SaveEdits():
            has_gone_on = len(task.attempts) + 1 != command.attempt.number
            if has_gone_on or task.state in ("landed", *causes.UNDER_WAY):
                return Fault(f"{task.id} has gone on meanwhile")
            return None


def _of_a_dead_run(run: RunRecord, task: TaskRecord) -> Fault | None:
    is_left = isinstance(task.cause, causes.CutShort) or (task.state == "pending" and not task.owed)
    if run.state != "interrupted" or not is_left:
        return None
    hint = f"go on with `supervise run --resume --run {run.id}`, or `supervise retry {shlex.quote(task.id)}`"
    return Fault(f"{task.id} is not at work, as its run was interrupted", hint)


def _ended(task: TaskRecord, so: str, flag: str) -> Fault | None:
    if task.state in causes.OPEN:
        return None
    if task.state == "landed":
        return Fault(f"{task.id} has landed, {so}", _follow_up(task))
    hint = f"start another attempt with `supervise retry {flag}{shlex.quote(task.id)}`"
    return Fault(f"{task.id} has ended as {task.state.replace('_', ' ')}, {so}", hint)


def _follow_up(task: TaskRecord) -> str:
    return f"give what is left to a new task: `supervise add --needs {shlex.quote(task.id)} PROMPT`"


def _to_send(command: Send, task: TaskRecord) -> Fault | None:
    if command.subject is not None and not (
        task.question and task.holds[-1].subject.startswith(command.subject)
    ):
        return Fault(
            f"what {task.id} asks now is not what you were shown", "look again with `supervise review`"
        )
    if task.question:
        return None
    if task.state == "held":
        return _awaits_a_decision(task)
    if task.stopping:
        hint = f"once it has, use `supervise retry -m TEXT {shlex.quote(task.id)}`"
        return Fault(f"{task.id} has been told to stop", hint)
    if task.state == "checking":
        return Fault(f"the agent of {task.id} has ended, and its work is being checked", _follow_up(task))
    if task.state in causes.OPEN and task.definition and task.definition.irreversible:
        message = f"{task.id} is irreversible, and runs only as it was approved"
        return Fault(message, f"end it with `supervise stop {shlex.quote(task.id)}`, if that is safe")
    return _ended(task, "so no agent can get a message", "-m TEXT ")


def _awaits_a_decision(task: TaskRecord) -> Fault:
    hint = (
        f"approve it with `supervise review`, or use `supervise review reject {shlex.quote(task.id)} -m TEXT`"
    )
    return Fault(f"{task.id} awaits a person's decision", hint)


def _to_retry(run: RunRecord, task: TaskRecord) -> Fault | None:
    if task.state in causes.UNDER_WAY:
        name = shlex.quote(task.id)
        hint = f"steer it with `supervise send {name} TEXT`, or end it with `supervise stop {name}`"
        return Fault(f"{task.id} is being worked on", hint)
    if task.state == "held" and not task.question:
        return _awaits_a_decision(task)
    if task.state == "landed" and not run.has_yet_to_deliver(task):
        return Fault(f"{task.id} has landed", _follow_up(task))
    return None
