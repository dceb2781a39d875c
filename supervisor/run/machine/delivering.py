"""When checked commits go to their branch, and what is recorded once that was tried."""

from collections.abc import Iterable

from msgspec.structs import replace

from boundary.words import abridged
from supervisor.journal import causes
from supervisor.run.machine import transitions
from supervisor.run.machine.events import Arrival, Deliver, Delivered, Follow, Followed, Key, Stacked
from supervisor.run.machine.state import LandingLine, MachineState


def due(state: MachineState, line: LandingLine, more_to_come: bool) -> Deliver | None:
    target, is_own = line.target, line is state.line
    if not line.undelivered or line.provisional or target.branch is None:
        return None
    is_last = not (is_own and more_to_come)
    if state.delivers_at_once:
        at_work = (name for name in state.at_work if is_own or state.tasks[name].line is line)
        is_last &= not line.queue and not any(at_work)
    elif line.queue or (state.at_work and (is_own or not (target.may_create or target.checkout))):
        return None
    if line.tried in ((line.tip, True), (line.tip, is_last)):
        return None
    replaces = {}
    for run, records in (state.runs[name] for name in {name for name, _ in line.undelivered}):
        rest = (record for record in records.values() if (run.id, record.id) not in line.undelivered)
        if run is not state.run and not any(map(run.has_yet_to_deliver, rest)):
            replaces[run.id] = run.head
    commits = [Stacked(*pair) for pair in line.undelivered.items()]
    if line.left_at:
        replaces[target.run] = line.left_at
    return Deliver(target, line.tip, commits, not state.stopping, is_last, replaces, state.built_on(line))


def followed(state: MachineState, job: Follow, outcome: Followed) -> None:
    """The tip is the user's head now. What had yet to reach the branch is merged and checked anew there."""
    line = state.lines[job.target]
    _arrive(state, line, [key for key in line.undelivered if key in outcome.has])  # as by a cherry-pick
    again = [*line.undelivered, *(key for key, _ in line.provisional)]
    line.tip = line.head = outcome.head
    line.has -= job.tasks - outcome.has
    line.undelivered, line.provisional, line.provisional_trial = {}, [], None
    line.newer_head = line.tried = line.obstacle = None
    if state.run and line is state.line:
        state.run.head, state.run.obstacle = line.tip, None
        state.save(state.run.id, state.run)
    for key in again:
        was, result = line.passed.pop(key)
        line.has.discard(key)
        live = state.live(key) or transitions.admit(
            state, line, Arrival(state.runs[key[0]], key[1], was.task)
        )
        live.needs = was.needs
        if not live.is_guest:
            state.schedule.hold(live.name)  # so that those which need it wait again
        transitions.enqueue(state, live, replace(result, gated_by=None), causes.Accepted())


def delivered(state: MachineState, job: Deliver, outcome: Delivered) -> None:
    line = state.lines[job.target]
    line.tried, line.obstacle = (line.tip, job.is_last), outcome.obstacle
    has_arrived = outcome.branch == job.target.branch
    line.head = line.tip if has_arrived else outcome.head or line.head
    line.newer_head = None if line.newer_head == line.head else line.newer_head  # it was our own move
    if outcome.branch and line is state.line:
        line.left_at = None if has_arrived else line.tip
    _arrive(state, line, [*line.undelivered] if has_arrived else outcome.early)
    is_news = False
    for name, task in line.undelivered:
        record = state.runs[name].tasks[task]
        is_news |= record.obstacle != outcome.obstacle
        record.branch, record.obstacle = outcome.branch, outcome.obstacle
        state.save(name, record)
    is_told_at_the_end = job.is_last and line is state.line
    if outcome.obstacle and is_news and not is_told_at_the_end and not state.delivers_at_once:
        names = abridged(task for _, task in line.undelivered)
        state.note_in_run(f"{job.target.branch} was not moved for {names}: {outcome.obstacle}")
    if has_arrived or job.is_last:
        _record_in_runs(state, line, job, outcome)
    if has_arrived and line is state.line and line.target.brings_base:
        line.target = replace(line.target, brings_base=False)  # what the user drops from now on stays out
        state.lines = {each.target: each for each in state.lines.values()}


def _arrive(state: MachineState, line: LandingLine, keys: Iterable[Key]) -> None:
    for key in keys:
        del line.undelivered[key]
        line.passed.pop(key, None)
        run, records = state.runs[key[0]]
        record = state.changed[key] = records[key[1]]
        record.branch, record.bound_for, record.obstacle, record.owed = line.target.branch, None, None, False
        run.has_delivered = True
        state.save(run.id, record, run)
        if state.run and run is not state.run and record.id in state.run.failed_guests:
            state.run.failed_guests = [task for task in state.run.failed_guests if task != record.id]
            state.save(state.run.id, state.run)


def _record_in_runs(state: MachineState, line: LandingLine, job: Deliver, outcome: Delivered) -> None:
    """The commits have arrived, or will not be tried again."""
    for run in (state.runs[name].run for name in {job.target.run, *job.replaces}):
        is_host = run.id == job.target.run
        if run.id in job.replaces and (outcome.branch == job.target.branch or is_host):
            run.head, run.obstacle = line.tip, outcome.obstacle
        elif (line is state.line and run is state.run) or (
            outcome.obstacle and is_host and run is not state.run
        ):
            run.obstacle = outcome.obstacle
        state.save(run.id, run)
    if line is state.line:
        return
    if state.run and outcome.obstacle and not any(command.line is line for command in state.commands):
        state.run.failed_guests += (task for name, task in line.undelivered if name != state.run.id)
        state.save(state.run.id, state.run)
    line.undelivered.clear()
