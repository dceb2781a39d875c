"""`step`: one event in, the effects out. It updates the state in place, as a run may have 10,000 tasks."""

import copy
from functools import partial

from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.commands import Add, Decide, LandSaved, Retry, SaveEdits, Send, StopTasks
from supervisor.journal.logs import log_name
from supervisor.journal.records import REGENERATE, AttemptRecord, Wait, WaitsRecord
from supervisor.run.machine import (
    checking_ahead,
    commands,
    delivering,
    events,
    landing_queue,
    talk,
    transitions,
    turns,
)
from supervisor.run.machine.events import (
    Deliver,
    Effect,
    Event,
    Fault,
    Follow,
    Land,
    Result,
    RunAttempt,
    Save,
)
from supervisor.run.machine.state import LiveTask, MachineState, Transition

_LET_NOTHING_START = (
    events.Measured,
    events.ChildEnded,
    events.Progressed,
    events.Noted,
    events.Checking,
    events.Ended,
)


def step(state: MachineState, event: Event, now: float) -> list[Effect]:
    """The records to save come first, so that nothing is done that the journal does not know of."""
    state.now = now
    _apply(state, event)
    if not isinstance(event, _LET_NOTHING_START) and not state.paused:
        _dispatch(state)
        for feature in state.features:
            feature.stepped(state)
        state.is_idle &= not state.jobs_out
        state.changed = {}
    saves: list[Effect] = []
    for name, records in state.unsaved.items():
        stored = state.runs.get(name)
        if stored and stored.run is not state.run and stored.run.state in ("waiting", "finished"):
            stored.run.state = transitions.resting_state(stored)
            records[id(stored.run)] = stored.run
        saves.append(Save(name, list(records.values())))
    effects, state.effects, state.unsaved = saves + state.effects, [], {}
    return effects


def _apply(state: MachineState, event: Event) -> None:
    match event:
        case events.Began():
            _begin(state, event)
        case events.Asked(Decide() | LandSaved() as command, group):
            commands.serve(state, command, group)
        case events.Asked(Add() | StopTasks() | Send() | Retry() | SaveEdits() as command, group):
            talk.serve(state, command, group)
        case events.Progressed(name, attempt):
            live = state.tasks[name]
            live.record.attempts[-1] = attempt
            transitions.write(state, live.run, live.record, causes.Started())
        case events.ChildEnded(name):
            state.finishing.add(name)
        case events.JobEnded():
            _end_job(state, event)
        case events.Checked(target, _, record):
            counts = record.has_verdict and record.name != REGENERATE
            state.line_of(target).checks += counts
            run = state.runs[target.run].run
            run.checks += counts
            state.save(run.id, run, record)
        case events.Advanced():
            landing_queue.advanced(state, event)
        case events.StackedProvisionally():
            landing_queue.stacked_provisionally(state, event)
        case events.Refused():
            landing_queue.refused(state, event)
        case events.BranchMoved(head) if state.line:
            state.line.newer_head = head
        case events.WayChanged() if state.line:
            state.line.tried = None
        case events.Proceed():
            state.paused = False
        case events.Noted(note, target):
            state.note(note, state.line_of(target) if target else None)
        case events.Measured(name, record):
            state.save(name, record)
        case events.JobsAllowed(jobs):
            state.jobs = jobs
        case events.WorkersChanged(slots):
            state.worker_slots = slots
        case events.RoomChanged(has_room):
            state.has_room = has_room
        case events.BudgetSpent(why):
            state.budget_spent = why
        case events.Stop(fault):
            state.stopping, state.fault = True, state.fault or fault
        case events.Ended() if state.run:
            run = state.run
            run.state = "interrupted" if state.stopping else transitions.resting_state(state.runs[run.id])
            run.ended, (run.error, run.hint) = state.now, state.fault or (None, None)
            state.save(run.id, run)
        case events.Recovered():
            _recover(state, event)
        case events.WorkFound(name, task, attempt):
            task.attempts[attempt.number - 1] = attempt
            state.save(name, task)
        case events.Superseded(name, task):
            task.owed = False
            state.save(name, task)
        case events.RunAbandoned(stored):
            stored.run.state = "abandoned"
            for task in stored.tasks.values():
                task.owed = False
            state.save(stored.run.id, stored.run, *stored.tasks.values())


def _begin(state: MachineState, event: events.Began) -> None:
    run, records = event.stored
    state.runs |= {stored.run.id: stored for stored in (event.stored, *event.others)}
    state.line = line = landing_queue.line_for(state, event.group)
    state.run, line.undelivered, state.paused = run, dict(event.undelivered), event.paused
    run.state, run.ended, run.obstacle, run.head = "running", None, None, line.tip
    run.notes, run.failed_guests, run.error, run.hint = [], [], None, None
    state.save(run.id, run, *records.values())
    for note in event.group.notes:
        state.note(note)
    arrivals = [(transitions.admit(state, line, each, is_guest=False), each) for each in event.group.arrivals]
    known = []
    for live, arrival in arrivals:
        if arrival.outcome or arrival.rests or live.record.state in SUCCEEDED:
            state.schedule.hold(live.name)  # at once, or a need that is found to be missing would skip it
            known.append((live, arrival))
        else:
            transitions.take_up(state, live, arrival)
    for live, arrival in known:
        transitions.take_up(state, live, arrival)
    for result, rivals in event.contenders:
        turns.enter(state, state.tasks[result.key[1]], result, rivals)
    for group in event.owed:
        for arrival in group.arrivals:
            guest = transitions.admit(state, landing_queue.line_for(state, group), arrival)
            transitions.take_up(state, guest, arrival)
    for record in records.values():
        if record.state == "pending" and record.id not in state.tasks and not record.owed:
            transitions.write(state, run, record, causes.NotStarted("it is no longer among the tasks"))


def _end_job(state: MachineState, event: events.JobEnded) -> None:
    job, outcome = event
    state.jobs_out -= 1
    line = None
    if isinstance(job, RunAttempt):
        state.finishing.discard(job.name)
    if isinstance(job, Land | Deliver | Follow):
        state.landing, line = None, state.lines[job.target]
    if isinstance(job, events.CheckForReview):
        line = state.line_of(job.target)
        if not (name := next((name for name, it in state.before_review.items() if it is job), None)):
            return  # the task has gone on without it
        del state.before_review[name]
        if isinstance(outcome, events.CheckedForReview):
            landing_queue.checked_for_review(state, state.tasks[name], job.result, outcome)
    if isinstance(job, events.CheckAhead):  # the landing itself will meet any fault
        checking_ahead.ended(state, job, outcome == events.CheckedAhead(passed=True))
    elif isinstance(job, RunAttempt) and isinstance(outcome, events.AttemptEnded):
        live = state.tasks[job.name]
        live.record.attempts[-1:] = [outcome.attempt] if outcome.attempt else []
        ending = talk.ending(live, outcome.outcome)
        if isinstance(ending, Result):
            transitions.offer(state, live, ending)
        else:
            transitions.conclude(state, live, ending, talk.hold_for(state, live, ending))
    elif isinstance(job, Deliver) and isinstance(outcome, events.Delivered):
        delivering.delivered(state, job, outcome)
    elif isinstance(job, Follow) and isinstance(outcome, events.Followed):
        delivering.followed(state, job, outcome)
    elif isinstance(outcome, events.BranchMoved):
        _apply(state, outcome)
    elif isinstance(outcome, Fault):
        if line and isinstance(job, Deliver):
            delivering.delivered(state, job, events.Delivered(None, outcome.message))
            line.tried = line.tip, True
        if line and line is not state.line:  # what a command brought must not end the run
            landing_queue.give_up(state, line, outcome)
        else:
            state.stopping, state.fault = True, state.fault or outcome


def _dispatch(state: MachineState) -> None:
    """Starts all that can start, and says when to look again."""
    if state.stopping:  # it answers no command, so the sender asks the next supervisor
        if not state.jobs_out:
            for line in state.lines.values():
                landing_queue.give_up(state, line, state.fault)
            landing_queue.dispatch(state, nothing_can_start=True, more_to_come=False)
        state.wake_at, state.is_idle = None, not state.jobs_out
        return
    landing_queue.take_back_postponed(state)
    landing_queue.postpone_those_held_up(state)
    turns.drop_those_at_rest(state)
    if state.takes_turns:
        landing_queue.dispatch(state, nothing_can_start=False, more_to_come=True)
    while due := _start_children(state) or _due(state):
        for transition in due:
            if transition.task.record.state != "skipped":  # by one before it
                transitions.conclude(state, *transition)
        turns.drop_those_at_rest(state)
    alarms = [at for feature in state.features if (at := feature.wake_at(state)) is not None]
    more_to_come = bool(alarms or (state.stays and state.schedule.resting & state.tasks.keys()))
    gather = landing_queue.dispatch(state, nothing_can_start=True, more_to_come=more_to_come)
    commands.answer_those_done(state, more_to_come)
    state.wake_at = min([*alarms, *filter(None, [gather])], default=None)
    state.is_idle = not state.jobs_out and not more_to_come


def _due(state: MachineState) -> list[Transition]:
    for feature in state.features:
        if due := list(feature.due(state)):
            return due
    return [] if state.landing else list(landing_queue.lacking_needs(state))


def _start_children(state: MachineState) -> list[Transition]:
    """Returns the transitions of those that would have started, but lack the work of a need."""
    lacking: dict[str, Transition] = {}
    keep_a_slot: set[str] = set()

    def admit(task: Task) -> bool:
        live = state.tasks[task.id]
        if state.delay(task.id) or turns.wait_of(state, live) or (live.needs and live.line.newer_head):
            return False
        if turns.waits_for_landing(state, live):
            keep_a_slot.add(task.id)
            return False
        if len(state.schedule.running) + len(keep_a_slot) >= state.jobs:
            return False
        if need := next((need for need in live.needs if (live.run.id, need) not in live.line.has), None):
            lacking[task.id] = Transition(live, transitions.lack_of(state, live.run, need))
            return False
        _start(state, live)  # here, so that features know of it when they are asked about the next
        return True

    moves_checkout = isinstance(state.landing, Deliver) and not state.delivers_at_once
    if not (moves_checkout or (state.takes_turns and state.landing)):
        state.schedule.start(state.jobs, admit, partial(turns.files_to_hold, state))
    return list(lacking.values())


def _start(state: MachineState, live: LiveTask) -> None:
    assert live.task
    record, number = live.record, len(live.record.attempts) + 1
    log = log_name(live.run.id, record.id, number)
    attempt = AttemptRecord(number, live.line.start, log, queued=live.queued, admitted=state.now)
    has_edits = bool(record.last_saved and record.last_saved.by_hand)
    continues = record.next_start == "continue" if record.next_start else live.task.continues or has_edits
    attempt.continues = record.attempt_to_continue if continues and not state.takes_turns else None
    attempt.heard = len(record.messages)
    record.attempts.append(attempt)
    transitions.move(state, live, causes.Started())
    others = state.runs[live.run.id].tasks
    unlanded = {
        name: others[name].reason or others[name].state
        for name in (*live.task.needs, *live.task.after)
        if name in others and (live.run.id, name) not in live.line.has
    }
    run, target = copy.copy(live.run), live.line.target
    state.start(RunAttempt(live.name, run, target, live.task, transitions.copy_of(record), unlanded))


def _recover(state: MachineState, event: events.Recovered) -> None:
    run, records = state.runs.setdefault(event.stored.run.id, event.stored)
    for name, (commit, branch, has_arrived) in event.landed.items():
        record = records[name]
        if record.state != "landed" or record.bound_for == branch or run.has_yet_to_deliver(record):
            stranded_on = record.branch if record.commit == commit else None
            record.branch, record.bound_for = (branch, None) if has_arrived else (stranded_on, branch)
            record.commit, record.owed = commit, record.owed or (not has_arrived and run.state != "running")
            record.obstacle = None if has_arrived else record.obstacle
            transitions.write(state, run, record, causes.Landed())
    for record in records.values():
        transitions.cut_short(state, run, record, causes.KILLED)
    if run.state == "running":
        run.state, run.head = "interrupted", event.head
        state.save(run.id, run)


def _why_none_starts(state: MachineState) -> str:
    is_kept = isinstance(state.landing, Land) and not state.takes_turns
    return "the free job slots are kept for tasks that conflicted" if is_kept else "the branch is being moved"


def waits(state: MachineState) -> dict[str, WaitsRecord]:
    """By run: why each pending task has not started, and why a result is not being checked."""
    found = {
        live: landing_queue.in_the_way(state, live)
        for it in state.lines.values()
        for live in it.queue.values()
    }
    for name, reasons in state.schedule.all_waits(state.jobs).items():
        live = state.tasks[name]
        if holder := state.postponed.get(name):
            reasons = [Wait(holder, "that awaits a person, and holds a path of this task's finished work")]
        elif turn := turns.wait_of(state, live) or turns.waits_for_landing(state, live):
            reasons = [turn, *reasons]
        why = state.delay(name) or (None if reasons else _why_none_starts(state))
        found[live] = [Wait(None, why), *reasons] if why else reasons
    groups: dict[str, dict[tuple[Wait, ...], list[str]]] = {name: {} for name in state.runs}
    for live, reasons in found.items():
        if reasons:
            groups[live.run.id].setdefault(tuple(reasons), []).append(live.record.id)
    return {run: WaitsRecord([(list(why), ids) for why, ids in its.items()]) for run, its in groups.items()}
