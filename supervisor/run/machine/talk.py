"""`add`, `stop`, `send`, `retry` and `open`. An answer is saved along with the records that changed.

A message is kept in its task's record, and each attempt counts those that its agent got. An attempt that ends
with fewer is followed by another, so no race with an agent's end loses one.
"""

import hashlib
import shlex

from supervisor.config.spec import Again
from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.journal.commands import Add, Answer, Retry, SaveEdits, Send, StopTasks, TalkCommand
from supervisor.journal.records import Definition, Hold, Message, ScopeRecord, TaskRecord
from supervisor.run.machine import landing_queue, transitions
from supervisor.run.machine.events import Arrival, ArrivalGroup, Fault, Key, Land, Result, ShowAdded, Steer
from supervisor.run.machine.refusals import refusal
from supervisor.run.machine.state import LandingLine, LiveTask, MachineState


def serve(state: MachineState, command: TalkCommand, group: ArrivalGroup) -> None:
    """For `send` and `retry`, the first arrival is the task, and the rest are those that waited for it."""
    for arrival in group.arrivals:
        state.runs.setdefault(arrival.stored.run.id, arrival.stored)
    answer = Answer(
        command.id, notes=group.notes, taken_up_by=state.run.id if state.run else None, time=state.now
    )
    if fault := _refusal(state, command, group):
        answer.error, answer.hint = fault
    else:
        match command:
            case Add():
                _add(state, landing_queue.line_for(state, group), group.arrivals)
            case StopTasks():
                _stop(state, group.arrivals, answer)
                if whole := group.whole_run:
                    transitions.give_up_on(state, state.runs.setdefault(whole.run.id, whole))
            case Send() | Retry():
                _tell(state, command, group, answer)
            case SaveEdits():
                _take_edits(state, command, group.arrivals[0])
        answer.tasks = [transitions.copy_of(_record(arrival)) for arrival in group.arrivals]
    state.save(command.run or answer.taken_up_by or "", answer)


def _record(arrival: Arrival) -> TaskRecord:
    return arrival.stored.tasks[arrival.id]


def _key(arrival: Arrival) -> Key:
    return arrival.stored.run.id, arrival.id


def _refusal(state: MachineState, command: TalkCommand, group: ArrivalGroup) -> Fault | None:
    if isinstance(command, Add) or (isinstance(command, StopTasks) and not command.tasks):
        return None
    for arrival in group.arrivals if isinstance(command, StopTasks) else group.arrivals[:1]:
        record, live = _record(arrival), state.live(_key(arrival))
        if fault := refusal(command, arrival.stored.run, record, state.paused):
            return fault
        if live and _is_being_landed(state, live, record):
            hint = f"see how that ends with `supervise wait {shlex.quote(record.id)}`"
            return Fault(f"the work of {record.id} is being checked, and cannot be called back", hint)
        if isinstance(command, Retry) and live and isinstance(record.cause, causes.Parked):
            return Fault(f"{record.id} is {record.reason}", "ask again after `supervise wait`")
        if (
            isinstance(command, Retry)
            and (command.text or command.allow)
            and _line_with(state, _key(arrival))
        ):
            hint = f"give what is left to a new task: `supervise add --needs {shlex.quote(record.id)} PROMPT`"
            return Fault(f"{record.id} has passed, and is on its way to the branch", hint)
    return None


def _is_being_landed(state: MachineState, live: LiveTask, record: TaskRecord) -> bool:
    in_check = isinstance(state.landing, Land) and any(it.key == live.key for it in state.landing.results)
    is_stacked = isinstance(record.cause, causes.Provisional)
    return live.record is not record or is_stacked or (in_check and record.state == "checking")


def _line_with(state: MachineState, key: Key) -> LandingLine | None:
    return next((line for line in state.lines.values() if key in line.undelivered), None)


def _add(state: MachineState, line: LandingLine, arrivals: list[Arrival]) -> None:
    for arrival in arrivals:
        task, records = arrival.task, arrival.stored.tasks
        assert task
        record = records[task.id] = TaskRecord(task.id, len(records), "", ScopeRecord(), added=True)
        record.describe(task)
        record.definition = Definition.of(task)
        state.schedule.add(task)
        transitions.move(state, transitions.admit(state, line, arrival, is_guest=False), causes.Queued())
    for arrival in arrivals:
        if arrival.outcome:
            transitions.take_up(state, state.tasks[arrival.id], arrival)
    state.effects.append(ShowAdded(list(map(_record, arrivals))))


def _stop(state: MachineState, arrivals: list[Arrival], answer: Answer) -> None:
    for arrival in arrivals:
        run, record, live = arrival.stored.run, _record(arrival), state.live(_key(arrival))
        if not live:
            transitions.write(state, run, record, causes.Stopped())
        elif _is_being_landed(state, live, record):
            answer.notes.append(f"the work of {record.id} is being checked, and lands if it passes")
        elif record.state == "running":
            record.stopping = True
            state.save(run.id, record)
            state.effects.append(Steer(live.name, stop=True))
        else:
            transitions.conclude(state, live, causes.Stopped())


def _tell(state: MachineState, command: Send | Retry, group: ArrivalGroup, answer: Answer) -> None:
    arrival, *behind = group.arrivals
    record, live = _record(arrival), state.live(_key(arrival))
    asks_no_more = isinstance(command, Retry) and not (command.text or command.allow or command.again)
    if _line_with(state, _key(arrival)) or (asks_no_more and record.state == "checking"):
        landing_queue.line_for(state, group).tried = None
        answer.notes.append(f"{record.id} has passed, so it is done again only if it does not fit the branch")
        return
    goes_again = isinstance(command, Retry) or record.question
    if goes_again:
        line = landing_queue.line_for(state, group)
        live = live or transitions.admit(state, line, arrival)
        if live.task and arrival.task:
            live.task = arrival.task
            record.describe(live.task)
            record.definition = Definition.of(live.task)
    message = _note_message(state, command, arrival, live)
    if live and record.state == "running":
        # A scope that it holds grows only once no other task has those paths.
        holds_more = live.task and state.schedule.tasks[live.name].held_scope != live.task.held_scope
        answer.within_turn = arrival.listens and not holds_more and not record.stopping
        state.effects.append(
            Steer(live.name, not answer.within_turn, message, live.task.scope if live.task else None)
        )
    elif live and (goes_again or live.result or command.allow):
        _go_again(
            state, live, causes.Steered() if record.state in causes.OPEN and message else causes.Retried()
        )
        for other in behind:
            waiter = state.live(_key(other)) or transitions.admit(state, live.line, other)
            _go_again(state, waiter, causes.Retried())


def _note_message(
    state: MachineState, command: Send | Retry, arrival: Arrival, live: LiveTask | None
) -> Message | None:
    """Every later attempt of the task is told the message, and has the wider scope."""
    record, task = _record(arrival), live.task if live and live.task else arrival.task
    again: Again | None = command.again if isinstance(command, Retry) else None
    if (isinstance(command, Send) or record.question) and not (task and task.starts_afresh):
        again = again or "continue"
    record.next_start, message = again, None
    if command.text or command.allow:
        question = record.question
        record.messages.append(
            message := Message(command.text, question.text if question else None, command.allow)
        )
    record.scope = ScopeRecord.of(Task(record.id, record.scope.load()).allowing(command.allow).scope)
    if live and live.task:
        live.task = live.task.allowing(command.allow)
    if record.last:
        record.last.accepted = False
    state.save(arrival.stored.run.id, record)
    return message


def _go_again(state: MachineState, live: LiveTask, cause: causes.AnyCause) -> None:
    live.line.queue.pop(live.key, None)
    live.failures, live.record.owed = 0, live.is_guest
    if state.run and live.run is not state.run:
        state.run.failed_guests = [name for name in state.run.failed_guests if name != live.record.id]
        state.run.guests = list(dict.fromkeys([*state.run.guests, live.key]))
        state.save(state.run.id, state.run)
    transitions.queue(state, live, cause)


def _take_edits(state: MachineState, command: SaveEdits, arrival: Arrival) -> None:
    run, record, attempt = arrival.stored.run, _record(arrival), command.attempt
    live = state.live(_key(arrival))
    awaits_review = record.state == "held" and record.holds[-1].kind == "result"
    if record.last:
        record.last.accepted = False
    record.attempts.append(attempt)
    state.save(run.id, record)
    if awaits_review:  # what is approved must be what lands
        attempt.accepted = True
        hold = Hold("result", command.tree, attempt.number, state.now, command.commit)
        transitions.write(state, run, record, causes.AwaitsPerson("awaits review, as edited by hand"), hold)
        if live:
            live.result = None
    elif live and live.result:
        transitions.queue(state, live, causes.Retried())


def ending(live: LiveTask, outcome: Result | causes.AnyCause) -> Result | causes.AnyCause:
    """How an attempt ends, given what was asked of its task meanwhile."""
    record = live.record
    if record.stopping:
        return causes.Stopped()
    cannot_go_on = isinstance(outcome, causes.Parked | causes.GaveUp | causes.NotStarted)
    if record.last and record.last.heard < len(record.messages) and not cannot_go_on:
        return causes.Steered()
    return outcome


def hold_for(state: MachineState, live: LiveTask, cause: causes.AnyCause) -> Hold | None:
    if not isinstance(cause, causes.Asks) or not (attempt := live.record.last):
        return None
    subject = hashlib.sha256(ascii((attempt.number, attempt.question)).encode()).hexdigest()[:40]
    return Hold("question", subject, attempt.number, state.now)
