"""How a task goes from one state to the next. `write` is the one place where its state changes."""

import copy
import shlex
from dataclasses import replace

import msgspec

from supervisor.journal import causes
from supervisor.journal.causes import SUCCEEDED, UNDER_WAY, AnyCause
from supervisor.journal.queue import cause_if_cut_short
from supervisor.journal.records import Definition, Hold, RunRecord, RunState, TaskRecord
from supervisor.run.machine import turns
from supervisor.run.machine.events import Arrival, CheckForReview, Result, Show, Steer, StoredRun
from supervisor.run.machine.state import LandingLine, LiveTask, MachineState, Transition, guest_name


def write(
    state: MachineState,
    run: RunRecord,
    record: TaskRecord,
    cause: AnyCause,
    hold: Hold | None = None,
    *,
    is_shown: bool = True,
) -> None:
    last = record.holds[-1] if record.holds else None
    if last and last is not hold and record.state == "held":
        last.until, last.decision = state.now, cause.decision
        last.comment = cause.detail if cause.decision and cause.detail else None
    if hold and hold is not last:
        record.holds.append(hold)
    record.state, record.reason, record.cause = cause.state, cause.reason, cause
    if cause.state != "landed":
        record.commit = record.branch = record.bound_for = record.obstacle = None
    is_unfinished = cause.state in {"pending", *UNDER_WAY} or isinstance(cause, causes.CutShort)
    record.stopping &= cause.state == "running"
    record.next_start = record.next_start if is_unfinished else None
    record.owed &= is_unfinished or record.bound_for == run.target
    if record is state.runs[run.id].tasks[record.id]:  # `land` works on a copy, until it succeeds
        state.save(run.id, record)
        state.changed[run.id, record.id] = record
        if is_shown and run is state.run and cause != causes.Queued():
            state.effects.append(Show(copy_of(record)))


def copy_of(record: TaskRecord) -> TaskRecord:
    """A record whose last attempt can change without changing this one's."""
    twin = copy.copy(record)
    twin.attempts = [*record.attempts[:-1], *map(copy.copy, record.attempts[-1:])]
    twin.holds, twin.messages = list(map(copy.copy, record.holds)), [*record.messages]
    return twin


def move(
    state: MachineState, live: LiveTask, cause: AnyCause, hold: Hold | None = None, *, is_shown: bool = True
) -> None:
    stop_its_check(state, live)
    write(state, live.run, live.record, cause, hold, is_shown=is_shown)
    if live.task and cause.state in ("running", "held"):
        live.record.definition = Definition.of(live.task)
    if cause.state == "held":
        state.schedule.resting.add(live.name)
    else:
        state.schedule.resting.discard(live.name)
    for feature in state.features:
        feature.moved(state, live, cause)


def admit(state: MachineState, line: LandingLine, arrival: Arrival, is_guest: bool = True) -> LiveTask:
    run, records = state.runs.setdefault(arrival.stored.run.id, arrival.stored)
    name = guest_name((run.id, arrival.id)) if is_guest else arrival.id
    record, task = records[arrival.id], arrival.task
    if is_guest and task and not record.definition:
        record.definition = Definition.of(task)
    state.tasks[name] = LiveTask(
        name, run, record, line, task if state.run else None, arrival.needs, state.now
    )
    return state.tasks[name]


def take_up(state: MachineState, live: LiveTask, arrival: Arrival) -> None:
    """Goes on with a task from where it was left."""
    if arrival.attempt:
        live.record.attempts[-1] = arrival.attempt
    if arrival.rests and live.record.cause and live.record.state == "held":
        move(state, live, live.record.cause, live.record.holds[-1])
    elif arrival.rests:
        _settle(state, live)
    elif isinstance(arrival.outcome, Result) and live.record.state == "landed":  # but on no tip of this run
        enqueue(state, live, arrival.outcome, causes.Accepted())
    elif isinstance(arrival.outcome, Result):
        offer(state, live, arrival.outcome)
    elif arrival.outcome:
        conclude(state, live, arrival.outcome)
    elif live.record.state in SUCCEEDED:
        _settle(state, live)
    else:
        queue(state, live, causes.Queued())


def offer(state: MachineState, live: LiveTask, result: Result) -> None:
    """Finished work joins the landing queue, unless a feature detains it."""
    live.result = result
    if not live.is_guest:
        state.schedule.hold(live.name)
        state.schedule.free_slot(live.name)
    if not (detained := detention(state, live, result)):
        enqueue(state, live, result, causes.Accepted())
    elif live.record.state == "held" or not live.line.target.is_checked:
        conclude(state, *detained)
    elif live.line.provisional:
        conclude(state, *on_a_failing_base(detained))
    else:
        _check_for_review(state, live, result)


def detention(state: MachineState, live: LiveTask, result: Result) -> Transition | None:
    return next(filter(None, (feature.detain(state, live, result) for feature in state.features)), None)


def on_a_failing_base(detained: Transition) -> Transition:
    """The check can say nothing against the work, and nothing for it."""
    why = f"{detained.cause.detail}, unchecked: the base already fails the check"
    return detained._replace(cause=msgspec.structs.replace(detained.cause, detail=why))


def _check_for_review(state: MachineState, live: LiveTask, result: Result) -> None:
    """A person's time is not spent on work that a machine would turn back."""
    line = live.line
    move(state, live, causes.BeforeReview())
    _hold_as_in_review(state, live)
    job = CheckForReview(state.job_name(), line.target, line.start, result, turns.conflicted(state, line))
    state.before_review[live.name] = job
    state.start(job)


def stop_its_check(state: MachineState, live: LiveTask) -> None:
    if job := state.before_review.pop(live.name, None):
        state.effects.append(Steer(job.name, stop=True))


def _hold_as_in_review(state: MachineState, live: LiveTask) -> None:
    state.schedule.free_slot(live.name)
    if live.result and live.holds_only_its_files and turns.has_claim(live.record):
        state.schedule.hold(live.name, live.result.paths)
    elif live.holds_only_its_files:
        state.schedule.let_go(live.name)


def enqueue(state: MachineState, live: LiveTask, result: Result, cause: AnyCause) -> None:
    line = live.line
    live.result = result
    if live.holds_only_its_files:
        state.schedule.free_slot(live.name)
        state.schedule.hold(live.name, (entry.path for entry in result.entries))
    move(state, live, cause)
    live.result = msgspec.structs.replace(result, exact=result.exact or live.record.approved)
    line.queue[live.key] = live
    line.first_result, line.last_result = line.first_result or state.now, state.now


def postpone(state: MachineState, live: LiveTask, holder: str) -> None:
    """Takes a result out of the queue, so that the rest can reach the branch and the run can end."""
    del live.line.queue[live.key]
    state.postponed[live.name] = holder
    state.schedule.retry(live.name)
    state.schedule.set_aside(live.name)
    move(state, live, causes.Postponed(holder))


def conclude(state: MachineState, live: LiveTask, cause: AnyCause, hold: Hold | None = None) -> None:
    """The task's work so far has this outcome. It runs again if it may, and else comes to rest."""
    record, attempt = live.record, live.record.last
    if live.line.queue.get(live.key) is live:  # and not the copy that `land` works on
        del live.line.queue[live.key]
    ends_attempt = cause.state not in ("held", "skipped") or isinstance(cause, causes.Asks)
    if attempt and (attempt.state is None or attempt.accepted) and ends_attempt:
        attempt.state, attempt.reason, attempt.cause = cause.state, cause.reason, cause
        attempt.check_log, attempt.settled = cause.log, state.now
        attempt.accepted &= cause.state in SUCCEEDED
    if cause.state == "pending":
        if cause.may_retry and live.task and live.failures < live.task.retries:
            live.failures, cause = live.failures + 1, causes.WillRetry(cause.detail)
        queue(state, live, cause)
        return
    is_free = 0 < sum(type(each.cause) is type(cause) for each in record.attempts) <= cause.free_reruns
    live.failures += cause.may_retry and not is_free
    runs_again = live.task is not None and (
        is_free or (cause.may_retry and live.failures <= live.task.retries)
    )
    # Nobody is to be told how to mend what the next attempt is about to.
    move(state, live, cause, hold, is_shown=not runs_again)
    if runs_again:
        queue(state, live, causes.WillRetry(cause.reason or ""))
    elif cause.state == "held" and not live.is_guest:
        _hold_as_in_review(state, live)
    else:
        _settle(state, live)


def queue(state: MachineState, live: LiveTask, cause: AnyCause) -> None:
    """Makes the task pending."""
    live.result, live.queued = None, state.now
    if live.task is None:  # it must wait for a run that can start it
        move(state, live, cause)
        _settle(state, live)
        return
    if live.is_guest:
        pool = live.record.pool if state.run and live.record.pool in state.run.pools else None
        needs, after = (
            tuple(guest_name((live.run.id, name)) for name in names)
            for names in (live.needs, live.task.after)
        )
        state.schedule.add(replace(live.task, id=live.name, needs=needs, after=after, pool=pool, item=None))
    elif state.schedule.tasks[live.name] != live.task:
        state.schedule.add(live.task)
    elif not isinstance(cause, causes.Queued):  # then it has been in the schedule from the start
        state.schedule.retry(live.name)
    if isinstance(cause, causes.Parked):
        state.schedule.set_aside(live.name)
    move(state, live, cause)


def _settle(state: MachineState, live: LiveTask) -> None:
    """Frees what the task holds, and skips those that needed it in vain."""
    live.result = None
    if live.task and live.record.state not in SUCCEEDED:  # it may have been `unchanged` before a retry
        live.line.has.discard(live.key)
    if live.is_guest:
        dismiss_guest(state, live)
    elif not isinstance(live.record.cause, causes.CutShort):
        if live.record.state == "unchanged":
            live.line.has.add(live.key)
        release(state, live)
    else:
        state.schedule.free_slot(live.name)


def release(state: MachineState, live: LiveTask) -> None:
    for name, need in state.schedule.settle(live.name, live.key in live.line.has):
        move(state, state.tasks[name], lack_of(state, live.run, need))


def lack_of(state: MachineState, run: RunRecord, need: str) -> AnyCause:
    had_landed = state.runs[run.id].tasks[need].state == "landed"
    return causes.NeedDropped(need) if had_landed else causes.NeedMissing(need)


def dismiss_guest(state: MachineState, guest: LiveTask) -> None:
    stored, done = state.runs[guest.run.id], guest.record
    state.schedule.settle(guest.name, True)
    del state.tasks[guest.name]
    if done.state == "held":
        _dismiss_those_behind(state, guest)
    if done.cause and done.state in SUCCEEDED:
        guest.line.has.add(guest.key)
        if (record := stored.tasks[done.id]) is not done:
            record.commit, record.branch, record.bound_for = done.commit, done.branch, done.bound_for
            record.terms = done.terms
            record.owed |= state.run is not None  # the sender is told that the run will deliver it
            if record.last and done.last:
                record.last.notes = list(dict.fromkeys(record.last.notes + done.last.notes))
            if guest.run is state.run and (own := state.tasks.get(done.id)):
                move(state, own, done.cause)
                _settle(state, own)
            else:
                write(state, guest.run, record, done.cause)
    if state.run and guest.run is not state.run:
        note = f"{guest.name}: {done.state.replace('_', ' ')}" + (f" ({done.reason})" if done.reason else "")
        is_wanted = not isinstance(done.cause, causes.TurnedDown)
        has_failed = is_wanted and done.state in {*causes.FAILURES, "skipped"}
        if has_failed and done is stored.tasks[done.id]:  # `land` reports its own failure
            state.run.failed_guests.append(done.id)
            note += f"; see `supervise show --run {guest.run.id} {shlex.quote(done.id)}`"
        state.note_in_run(note)


def _dismiss_those_behind(state: MachineState, held: LiveTask) -> None:
    """The guests that need one which waits for a person stay pending in their own run."""
    for other in list(state.tasks.values()):
        is_behind = other.run is held.run and held.record.id in other.needs
        if is_behind and other.record.state == "pending" and other.is_guest and other.name in state.tasks:
            other.record.owed = False
            state.save(other.run.id, other.record)
            dismiss_guest(state, other)
            _dismiss_those_behind(state, other)


def cut_short(state: MachineState, run: RunRecord, record: TaskRecord, cause: AnyCause) -> None:
    if record.state not in UNDER_WAY:
        return
    cause, again = cause_if_cut_short(record, cause), None
    if cause.state == "held":
        hold = record.holds[-1]
        again = Hold(hold.kind, hold.subject, hold.attempt, state.now, hold.commit)
    write(state, run, record, cause, again)


def resting_state(stored: StoredRun) -> RunState:
    """The state of a run in which nothing more can start."""
    unsettled = [task for task in stored.tasks.values() if task.state in causes.OPEN]
    if any(isinstance(task.cause, causes.Parked) for task in unsettled):
        return "parked"
    return "waiting" if unsettled else "finished"


def missing_need(live: LiveTask) -> str | None:
    """The first task that it needs whose work is neither in its line nor on the way there."""
    needs = ((live.run.id, need) for need in live.needs)
    return next((key[1] for key in needs if key not in live.line.has and key not in live.line.queue), None)


def give_up_on(state: MachineState, stored: StoredRun) -> None:
    """An interrupted run whose tasks a person has stopped is no longer unfinished."""
    if (run := stored.run).state == "interrupted":
        run.state, run.ended, run.error, run.hint = resting_state(stored), run.ended or state.now, None, None
        if any(map(run.has_yet_to_deliver, stored.tasks.values())):
            run.obstacle = run.obstacle or "the run was interrupted"
        state.save(run.id, run)
