"""The one queue by which the results of any run are checked, land, and reach their branch."""

import math
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from boundary.words import abridged
from supervisor.journal import causes
from supervisor.journal.records import Wait
from supervisor.run.machine import transitions, turns
from supervisor.run.machine.events import (
    Advanced,
    ArrivalGroup,
    Deliver,
    Delivered,
    Fault,
    Key,
    Land,
    Refused,
    Result,
    Stacked,
    StackedProvisionally,
)
from supervisor.run.machine.state import LandingLine, LiveTask, MachineState, Transition

# While other children run, a result waits this long for company, so that one check serves them all,
# and so that of results which end together and conflict, the file's order says which lands, and not a race.
_QUIET = 0.25
_LONGEST_GATHER = 2.0


def line_for(state: MachineState, group: ArrivalGroup) -> LandingLine:
    line = state.line_taking(group.target)
    if line is None:
        line = state.lines[group.target] = LandingLine(group.target, group.tip, set())
    elif line.tip != group.tip and state.run and state.is_at_rest(line):  # the user has moved the branch
        line.tip, line.has, state.run.head = group.tip, set(), group.tip
    line.has |= group.has
    return line


def lacking_needs(state: MachineState) -> Iterator[Transition]:
    for line in state.lines.values():
        for live in line.queue.values():
            if need := transitions.missing_need(live):
                yield Transition(live, transitions.lack_of(state, live.run, need))


def in_the_way(state: MachineState, live: LiveTask) -> list[Wait]:
    """The tasks at work that hold or claim a path which a queued result changes."""
    found = turns.claims_on(state, live)
    for other, why in _holders(state, live):
        if other.name in state.schedule.running:
            found.append(Wait(other.record.id, why))
    return found


def _holders(state: MachineState, live: LiveTask) -> Iterator[tuple[LiveTask, str]]:
    """A task that has held its scope all along need not ask."""
    if live.holds_only_its_files:
        for name, why in state.schedule.blockers(live.name):
            if name and (other := state.tasks[name]).line.target.branch == live.line.target.branch:
                yield other, why


def postpone_those_held_up(state: MachineState) -> None:
    """A result does not stay in the queue for a task that waits for a person."""
    if state.landing or not state.line or not state.schedule.resting:
        return
    for live in [live for live in state.line.queue.values() if not live.is_guest]:
        holders = (other for other, _ in _holders(state, live))
        if holder := next((it.name for it in holders if it.name in state.schedule.resting), None):
            transitions.postpone(state, live, holder)


def take_back_postponed(state: MachineState) -> None:
    for name, holder in list(state.postponed.items()):
        live = state.tasks[name]
        if not live.result or not isinstance(live.record.cause, causes.Postponed):  # as by `land`
            del state.postponed[name]
        elif holder not in state.schedule.resting and state.find(live.key) is live:
            del state.postponed[name]
            transitions.enqueue(state, live, live.result, causes.Accepted())


def _ready(state: MachineState, line: LandingLine) -> list[Result]:
    """Needs come first."""
    ready: dict[Key, Result] = {}
    is_stacked = not line.target.per_task
    for live in sorted(line.queue.values(), key=partial(_precedence, state)):
        needs = ((live.run.id, need) for need in live.needs)
        has_needs = all(key in line.has or (is_stacked and key in ready) for key in needs)
        if live.result and has_needs and not in_the_way(state, live):
            ready[live.key] = live.result
    return list(ready.values())


def _precedence(state: MachineState, live: LiveTask) -> tuple[bool, int, float]:
    """Who conflicted most often goes first, but never ahead of a result whose held scope it changes."""
    gives_way = any(not other.holds_only_its_files for other, _ in _holders(state, live))
    return gives_way, -turns.conflicts_of(live.record), math.inf if live.is_guest else live.record.position


def dispatch(state: MachineState, nothing_can_start: bool, more_to_come: bool) -> float | None:
    """Starts the next landing or delivery. Returns when to look again, if results wait for company."""
    wake = None
    for line in reversed(state.lines.values()):  # a busy run must not keep a command waiting
        if state.landing or (state.takes_turns and state.schedule.running):
            break
        ready = _ready(state, line)
        is_own = line is state.line
        at_work = [name for name in state.schedule.running if is_own or state.tasks[name].line is line]
        merges = any(result.merges for result in ready)
        quiet = math.inf if merges and state.finishing.intersection(at_work) else line.last_result + _QUIET
        due = min(quiet, (line.first_result or 0) + _LONGEST_GATHER)
        if ready and at_work and (line.target.check or merges) and due > state.now:
            wake = due
        elif ready or (line.provisional and nothing_can_start and not at_work):
            line.first_result = None
            provisional, conflicted = [*line.provisional], turns.conflicted(state, line)
            state.landing = Land(
                line.target, line.tip, ready, provisional, line.provisional_trial, conflicted
            )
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
    if state.schedule.running and (is_own or not (target.may_create or target.checkout)):
        return None
    if line.tried in ((line.tip, True), (line.tip, is_last)):
        return None
    replaces = {}
    for run, records in (state.runs[name] for name in {name for name, _ in line.undelivered}):
        rest = (record for record in records.values() if (run.id, record.id) not in line.undelivered)
        if run is not state.run and not any(map(run.has_yet_to_deliver, rest)):
            replaces[run.id] = run.head
    commits = [Stacked(*pair) for pair in line.undelivered.items()]
    return Deliver(target, line.tip, commits, not state.stopping, is_last, replaces)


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
            live.record.bound_for = None if event.branch else line.target.branch
            line.has.add(key)
            transitions.conclude(state, live, causes.Landed())


def stacked_provisionally(state: MachineState, event: StackedProvisionally) -> None:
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
    live = state.find(event.key)
    result, was_approved = live.result, live.record.approved
    transitions.conclude(state, live, event.cause)
    if result and isinstance(event.cause, causes.Conflicted):
        turns.enter(state, live, result, event.rivals)
        live.record.owed |= was_approved and result.merges  # so that it returns to the reviewer


def delivered(state: MachineState, job: Deliver, outcome: Delivered) -> None:
    line = state.lines[job.target]
    line.tried, line.obstacle = (line.tip, job.is_last), outcome.obstacle
    has_arrived = outcome.branch == job.target.branch
    if outcome.obstacle and state.run and not (job.is_last and line is state.line):
        names = abridged(task for _, task in line.undelivered)
        state.note_in_run(f"{job.target.branch} was not moved for {names}: {outcome.obstacle}")
    if not has_arrived and not job.is_last:
        return
    for name, task in line.undelivered:
        (record := state.runs[name].tasks[task]).branch = outcome.branch
        if has_arrived:
            record.bound_for, record.owed, state.runs[name].run.has_delivered = None, False, True
        state.save(name, record, state.runs[name].run)
    for run in (state.runs[name].run for name in {job.target.run, *job.replaces}):
        if run.id in job.replaces and (has_arrived or run.id == job.target.run):
            run.head, run.obstacle = line.tip, outcome.obstacle
        elif (line is state.line and run is state.run) or (
            outcome.obstacle and run.id == job.target.run and run is not state.run
        ):
            run.obstacle = outcome.obstacle
        state.save(run.id, run)
    if state.run:
        guests = [task for name, task in line.undelivered if name != state.run.id]
        is_heard = line is state.line or any(command.line is line for command in state.commands)
        if has_arrived:
            state.run.failed_guests = [task for task in state.run.failed_guests if task not in guests]
        elif outcome.obstacle and not is_heard:
            state.run.failed_guests += guests
        state.save(state.run.id, state.run)
    if has_arrived or line is not state.line:
        line.undelivered.clear()
    if has_arrived and line is state.line and line.target.brings_base:
        line.target = replace(line.target, brings_base=False)  # what the user drops from now on stays out
        state.lines = {each.target: each for each in state.lines.values()}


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
                transitions.dismiss_guest(state, live)
    for command in state.commands:
        if command.line is line:
            command.fault = fault
