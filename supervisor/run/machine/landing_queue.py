"""The one queue by which the results of any run are checked, land, and reach their branch."""

from collections.abc import Iterator

from supervisor.journal import causes
from supervisor.journal.records import Wait
from supervisor.run.machine import transitions
from supervisor.run.machine.events import (
    Advanced,
    ArrivalGroup,
    Deliver,
    Delivered,
    Fault,
    Land,
    PutBy,
    Refused,
    Stacked,
)
from supervisor.run.machine.state import LandingLine, LiveTask, MachineState, Transition

# While other children run, a result waits this long for company, so that one check serves them all.
_QUIET = 0.25
_LONGEST_GATHER = 2.0


def line_for(state: MachineState, group: ArrivalGroup) -> LandingLine:
    own = state.line
    line = own if own and own.target.takes(group.target) else LandingLine(group.target, group.tip, set())
    line = state.lines.setdefault(line.target, line)
    line.has |= group.has
    return line


def lacking_needs(state: MachineState) -> Iterator[Transition]:
    for line in state.lines.values() if not state.landing else ():
        for live in line.queue.values():
            if need := transitions.missing_need(live):
                yield Transition(live, transitions.lack_of(state, live.run, need))


def waits(state: MachineState, live: LiveTask) -> list[Wait]:
    """What keeps a result from being checked."""
    needs = [need for need in live.needs if (live.run.id, need) not in live.line.has]
    found = [Wait(need, "listed in 'needs'") for need in needs]
    if live.is_guest:  # nothing lands in the scope of a child that is at work
        for other, why in state.schedule.blockers(live.name):
            child = state.tasks[other] if other and other in state.schedule.running else None
            if child and child.line.target.branch == live.line.target.branch:
                found.append(Wait(child.record.id, why))
    return found


def dispatch(state: MachineState, nothing_can_start: bool, more_to_come: bool) -> float | None:
    """Starts the next landing or delivery. Returns when to look again, if results wait for company."""
    wake = None
    for line in reversed(state.lines.values()):  # a busy run must not keep a command waiting
        if state.landing or (state.takes_turns and state.schedule.running):
            break
        ready = [live for live in line.queue.values() if not waits(state, live)]
        due = min(line.last_result + _QUIET, (line.first_result or 0) + _LONGEST_GATHER)
        is_own = line is state.line
        at_work = [name for name in state.schedule.running if is_own or state.tasks[name].line is line]
        if ready and at_work and line.target.check and due > state.now:
            wake = due
        elif ready or (line.provisional and nothing_can_start and not at_work):
            ready.sort(key=lambda live: (live.is_guest, 0 if live.is_guest else live.record.position))
            results = [live.result for live in ready if live.result]
            line.first_result = None
            state.landing = Land(line.target, line.tip, results, [*line.provisional], line.provisional_trial)
        else:
            state.landing = delivery(state, line, more_to_come)
        if state.landing:
            state.start(state.landing)
    return wake


def delivery(state: MachineState, line: LandingLine, more_to_come: bool) -> Deliver | None:
    """The branch is moved only while no child runs, as workspaces read from the checkout."""
    target, is_own = line.target, line is state.line
    is_last = not (is_own and more_to_come)
    if not line.undelivered or line.queue or line.provisional or target.branch is None:
        return None
    if state.schedule.running and (is_own or not target.may_create):
        return None
    if line.tried in ((line.tip, True), (line.tip, is_last)):
        return None
    replaces = {}
    for run, records in (state.runs[name] for name in {name for name, _ in line.undelivered}):
        rest = (record for record in records.values() if (run.id, record.id) not in line.undelivered)
        if run is not state.run and not any(map(run.has_yet_to_deliver, rest)):
            replaces[run.id] = run.head
    commits = [Stacked(*pair) for pair in line.undelivered.items()]
    exact = frozenset(key for key in line.undelivered if state.runs[key[0]].tasks[key[1]].approved)
    return Deliver(target, line.tip, commits, not state.stopping, is_last, replaces, exact)


def advanced(state: MachineState, event: Advanced) -> None:
    line = state.lines[event.target]
    if not event.branch:
        line.tip, line.provisional, line.provisional_trial = event.tip, [], None
        if state.run and line is state.line:
            state.run.head = event.tip
            state.save(state.run.id, state.run)
    for key, commit in event.commits:
        is_restacked = key in line.undelivered
        if not event.branch:
            line.undelivered[key] = commit
        if is_restacked:
            (record := state.runs[key[0]].tasks[key[1]]).commit = commit
            state.save(key[0], record)
        else:
            live = state.find(key)
            live.record.commit, live.record.branch = commit, event.branch
            line.has.add(key)
            transitions.conclude(state, live, causes.Landed())


def put_by(state: MachineState, event: PutBy) -> None:
    line = state.lines[event.target]
    line.provisional, line.provisional_trial = line.provisional + event.commits, event.trial
    for key, _ in event.commits:
        live = line.queue.pop(key)
        line.has.add(key)
        transitions.move(state, live, causes.Provisional())
        transitions.release(state, live)


def refused(state: MachineState, event: Refused) -> None:
    line = state.lines[event.target]
    line.provisional = [stacked for stacked in line.provisional if stacked.key != event.key]
    line.has.discard(event.key)
    transitions.conclude(state, state.find(event.key), event.cause)


def delivered(state: MachineState, job: Deliver, outcome: Delivered) -> None:
    line = state.lines[job.target]
    line.tried, line.obstacle = (line.tip, job.is_last), outcome.obstacle
    has_arrived = outcome.branch == job.target.branch
    if not has_arrived and not job.is_last:
        return
    for name, task in line.undelivered:
        (record := state.runs[name].tasks[task]).branch = outcome.branch
        state.save(name, record)
    for run in (state.runs[name].run for name in {job.target.run, *job.replaces}):
        if run.id in job.replaces and (has_arrived or run.id == job.target.run):
            run.head, run.obstacle = line.tip, outcome.obstacle
        elif line is state.line if run is state.run else outcome.obstacle and run.id == job.target.run:
            run.obstacle = outcome.obstacle
        state.save(run.id, run)
    if has_arrived or line is not state.line:
        line.undelivered.clear()


def give_up(state: MachineState, line: LandingLine, fault: Fault | None) -> None:
    """Takes all that is under way out of the line. Its work stays saved."""
    cause = causes.CutShort(f"stopped by an error: {fault.message}") if fault else causes.INTERRUPTED
    line.has -= {key for key, _ in line.provisional}
    line.queue.clear()
    line.provisional, line.provisional_trial = [], None
    for live in [live for live in state.tasks.values() if live.line is line]:
        if live.record.state in causes.UNDER_WAY:
            transitions.cut_short(state, live.run, live.record, cause)
            state.schedule.free_slot(live.name)
            if live.is_guest:
                transitions.see_off(state, live)
    for command in state.commands:
        if command.line is line:
            command.fault = fault
