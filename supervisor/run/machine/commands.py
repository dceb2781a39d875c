"""`review` and `land`: which are accepted, what they do to their tasks, and when they are answered."""

import shlex

from msgspec.structs import replace

from supervisor.journal import causes
from supervisor.journal.commands import Answer, Decide, LandSaved
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.run.machine import delivering, landing_queue, transitions
from supervisor.run.machine.events import Arrival, ArrivalGroup, Deliver, Fault, Result
from supervisor.run.machine.state import LandingLine, LiveTask, MachineState, OpenCommand, guest_name


def serve(state: MachineState, command: Decide | LandSaved, group: ArrivalGroup) -> None:
    """A decision's own task is the last arrival. Any before it are work that it rests on."""
    line = landing_queue.line_for(state, group)
    for arrival in group.arrivals:
        state.runs.setdefault(arrival.stored.run.id, arrival.stored)
    if refusal := _refusal(state, command, line, group.arrivals):
        state.save(command.run, Answer(command.id, error=refusal.message, hint=refusal.hint))
        return
    line.obstacle = None
    asked = OpenCommand(command, line, [], state.now, line.tip, line.checks, [])
    state.commands.append(asked)
    for note in group.notes:
        state.note(note, line)
    for arrival in group.arrivals:
        if isinstance(command, Decide) and arrival.id == command.task:
            asked.tasks.append(_decide(state, command, line, arrival))
        elif (command.run, arrival.id) in line.undelivered:  # all that is left is to try the branch again
            run, records = state.runs[command.run]
            asked.tasks.append(LiveTask("", run, records[arrival.id], line, None, (), state.now))
            line.tried = None
        else:
            asked.tasks.append(_land(state, command, line, arrival))
    if isinstance(command, Decide) and state.run:  # the run goes on with it
        _answer(state, asked)


def _refusal(
    state: MachineState, command: Decide | LandSaved, line: LandingLine, arrivals: list[Arrival]
) -> Fault | None:
    coming = {arrival.id for arrival in arrivals} | {task for run, task in line.queue if run == command.run}
    for arrival in arrivals:
        record = state.runs[command.run].tasks[arrival.id]
        if guest_name((command.run, record.id)) in state.tasks or record.state in causes.UNDER_WAY:
            return Fault(f"{record.id} is being worked on", "see `supervise status`")
        for other in state.lines.values():
            if other is not line and (command.run, record.id) in other.undelivered:
                return Fault(
                    f"{record.id} is on its way to {other.target.branch}", "ask again once it is there"
                )
        if isinstance(command, Decide) and record.id == command.task:
            if record.state != "held":
                return Fault(f"{record.id} does not await a decision", "see `supervise review list`")
            if not record.holds[-1].subject.startswith(command.subject):
                hint = "look at it again with `supervise review`"
                return Fault(f"what {record.id} holds now is not what you were shown", hint)
            if not command.approve:
                continue
            if record.question:  # its sender makes a message of an approval, so this came since
                return Fault(f"{record.id} has asked a question", "look at it with `supervise review`")
        for need in arrival.needs:
            if need not in coming and (command.run, need) not in line.has:
                message = f"{record.id} needs {need}, whose work is not on {line.target.branch}"
                return Fault(message, _ways_past(command, record, need))
    return None


def _ways_past(command: Decide | LandSaved, record: TaskRecord, need: str) -> str:
    land = f"supervise land --run {command.run}"
    if not isinstance(command, Decide) and command.invocation.branch:
        land += f" --branch {shlex.quote(command.branch)}"
    hint = f"land that first, as with `{land} {shlex.quote(need)}`"
    if record.last_saved:
        hint += f"; or do without it: `{land} --force {shlex.quote(record.id)}`"
    return hint


def _decide(state: MachineState, command: Decide, line: LandingLine, arrival: Arrival) -> LiveTask:
    own = state.tasks.get(arrival.id) if arrival.stored.run is state.run else None
    live = own or transitions.admit(state, line, arrival)
    is_result, outcome = live.record.holds[-1].kind == "result", live.result or arrival.outcome
    live.record.terms = command.terms
    cause: causes.AnyCause
    if not command.approve:
        cause = (causes.SentBack if is_result and command.comment else causes.TurnedDown)(command.comment)
        transitions.conclude(state, live, cause)
        live.record.owed = isinstance(cause, causes.SentBack)
        return live
    if not is_result:
        transitions.conclude(state, live, causes.ApprovedToStart(command.comment))
    elif isinstance(outcome, Result):
        transitions.enqueue(state, live, outcome, causes.Approved(command.comment))
    elif outcome:  # ownership.yaml has changed under it
        transitions.move(state, live, causes.Approved(command.comment))
        transitions.take_up(state, live, arrival)
        return live
    live.record.owed = not is_result or state.run is not None
    return live


def _land(state: MachineState, command: Decide | LandSaved, line: LandingLine, arrival: Arrival) -> LiveTask:
    """It works on a copy of the record, so a landing that fails leaves the task as it was."""
    live = transitions.admit(state, line, arrival)
    live.task = None
    live.record = replace(live.record, state="checking", holds=[], commit=None, branch=None, owed=False)
    live.record.terms = command.terms
    live.record.attempts = [arrival.attempt] if arrival.attempt else []
    if isinstance(arrival.outcome, Result):
        transitions.enqueue(state, live, arrival.outcome, causes.Accepted())
    elif arrival.outcome:
        transitions.conclude(state, live, arrival.outcome)
    return live


def answer_those_done(state: MachineState, more_to_come: bool) -> None:
    for asked in list(state.commands):
        line = asked.line
        is_at_work = any(state.tasks.get(live.name) is live for live in asked.tasks)
        if not state.run:  # nobody else would deliver it
            is_at_work |= any(live.key in line.undelivered for live in asked.tasks)
        delivers = isinstance(state.landing, Deliver) and state.landing.target == line.target
        if not (is_at_work or delivers or delivering.due(state, line, more_to_come)):
            _answer(state, asked)


def _answer(state: MachineState, asked: OpenCommand) -> None:
    state.commands.remove(asked)
    command, line, records = asked.command, asked.line, []
    for live in asked.tasks:
        records.append(record := transitions.copy_of(live.record))
        if record.state == "landed":
            stored = state.runs[command.run].tasks[record.id]
            record.commit, record.branch, record.bound_for = stored.commit, stored.branch, stored.bound_for
            record.obstacle = stored.obstacle
    answer = Answer(command.id, records, notes=asked.notes, time=state.now)
    answer.error, answer.hint = asked.fault or (None, None)
    answer.taken_up_by = state.run.id if state.run else None
    if answer.taken_up_by and any(live.key in line.undelivered for live in asked.tasks) and not line.obstacle:
        when = "next" if state.delivers_at_once else "when it has no agent at work"
        answer.notes.append(f"run {answer.taken_up_by} is live, and moves {line.target.branch} {when}")
    if records:
        origin = state.runs[command.run].run
        invocation = origin.invocation if isinstance(command, Decide) else command.invocation
        answer.landing = replace(
            RunRecord(origin.id, asked.since, asked.base, line.tip, line.target.branch or "", invocation),
            kind="land",
            state="finished",
            ended=state.now,
            check=line.target.check,
            named_checks=[name for name, _ in line.target.named_checks],
            checks=line.checks - asked.checks,
            obstacle=line.obstacle,
            notes=asked.notes,
        )
    state.save(command.run, answer)
