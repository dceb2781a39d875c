"""The one queue by which the results of any run are checked, land, and reach their branch.

It has a line for each branch and check. Work for those of the live run joins that run's line. Other work gets
a line that starts at its branch, so no old tip is ever built on. A task that a command brings is a guest: its
record stays in its own run, and any `--resume` takes it up until it has reached its branch.
"""

import math
from collections.abc import Iterator
from functools import partial

from supervisor.journal import causes
from supervisor.journal.records import Wait
from supervisor.run.machine import checking_ahead, delivering, transitions, turns
from supervisor.run.machine.events import (
    Advanced,
    ArrivalGroup,
    CheckedForReview,
    Fault,
    Follow,
    Key,
    Land,
    Refused,
    Result,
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
        line = state.lines[group.target] = LandingLine(group.target, group.tip, set(), head=group.tip)
    elif line.tip != group.tip and state.run and state.is_at_rest(line):  # the user has moved the branch
        line.tip, line.head, line.has, state.run.head = group.tip, group.tip, set(), group.tip
    line.has |= group.has
    line.newer_head = group.newer_head or line.newer_head
    return line


def lacking_needs(state: MachineState) -> Iterator[Transition]:
    for line in state.lines.values():
        for live in () if line.newer_head else line.queue.values():
            if not (need := transitions.missing_need(live)):
                continue
            other = state.live((live.run.id, need))
            if state.delivers_at_once and live.task and other and other.record.state in causes.OPEN:
                yield Transition(live, causes.WillRetry(f"{need}, which it needs, is being done again"))
            else:
                yield Transition(live, transitions.lack_of(state, live.run, need))


def in_the_way(state: MachineState, live: LiveTask) -> list[Wait]:
    """The tasks at work that hold or claim a path which a queued result changes."""
    found = turns.claims_on(state, live)
    for other, why in _holders(state, live):
        if other.name in state.schedule.running or other.name in state.before_review:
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
        if state.landing or (state.takes_turns and state.at_work):
            break
        ready, at_work = _ready(state, line), _at_work(state, line)
        checked_ahead = checking_ahead.next_batch(state, line, ready)
        if line.newer_head and not state.stopping:
            state.landing = Follow(line.target, frozenset(line.has))
        elif state.delivers_at_once and (deliver := delivering.due(state, line, more_to_come)):
            state.landing = deliver
        elif not checked_ahead and (due := _awaits_company(state, line, ready)):
            wake = due
        elif ready or (line.provisional and nothing_can_start and not at_work):
            line.first_result = None
            provisional, conflicted = [*line.provisional], turns.conflicted(state, line)
            state.landing = Land(
                line.target,
                line.tip,
                checked_ahead or ready,
                provisional,
                line.provisional_trial,
                conflicted,
                state.built_on(line),
            )
        else:
            state.landing = delivering.due(state, line, more_to_come)
        if state.landing:
            state.start(state.landing)
    for line in state.lines.values():
        if line.ahead or checking_ahead.may_start(state, line):
            under, new = checking_ahead.next_stack(state, line, _ready(state, line))
            if due := _awaits_company(state, line, new):
                wake = min(due, wake or due)
            elif new:
                checking_ahead.start(state, line, under + new)
    return wake


def _at_work(state: MachineState, line: LandingLine) -> list[str]:
    return [name for name in state.at_work if line is state.line or state.tasks[name].line is line]


def _awaits_company(state: MachineState, line: LandingLine, ready: list[Result]) -> float | None:
    """Until when these results wait for those of the children that are at work."""
    merges, at_work = any(result.merges for result in ready), _at_work(state, line)
    quiet = math.inf if merges and state.finishing.intersection(at_work) else line.last_result + _QUIET
    due = min(quiet, (line.first_result or 0) + _LONGEST_GATHER)
    return due if ready and at_work and (line.target.is_checked or merges) and due > state.now else None


def checked_for_review(
    state: MachineState, live: LiveTask, result: Result, outcome: CheckedForReview
) -> None:
    if outcome.refusal:
        refused(state, outcome.refusal)
    elif not (detained := transitions.detention(state, live, result)):
        transitions.enqueue(state, live, result, causes.Accepted())
    else:
        transitions.conclude(
            state, *(transitions.on_a_failing_base(detained) if outcome.base_fails else detained)
        )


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
            if live.result and not event.branch and state.delivers_at_once:
                line.passed[key] = live, live.result
            transitions.conclude(state, live, causes.Landed())


def stacked_provisionally(state: MachineState, event: StackedProvisionally) -> None:
    line = state.lines[event.target]
    line.provisional, line.provisional_trial = line.provisional + event.commits, event.trial
    for key, _ in event.commits:
        live = line.queue.pop(key)
        line.has.add(key)
        if live.result and state.delivers_at_once:
            line.passed[key] = live, live.result
        transitions.move(state, live, causes.Provisional())
        transitions.release(state, live)


def refused(state: MachineState, event: Refused) -> None:
    line = state.line_of(event.target)
    if any(
        key == event.key for key, _ in line.provisional
    ):  # the rest follow, and no child may start on them
        line.has -= {key for key, _ in line.provisional}
        line.provisional, line.provisional_trial = [], None
    line.has.discard(event.key)
    line.passed.pop(event.key, None)
    live = state.find(event.key)
    result, was_approved = live.result, live.record.approved
    transitions.conclude(state, live, event.cause)
    if result and isinstance(event.cause, causes.Conflicted):
        turns.enter(state, live, result, event.rivals)
        live.record.owed |= was_approved and result.merges  # so that it returns to the reviewer


def give_up(state: MachineState, line: LandingLine, fault: Fault | None) -> None:
    """Takes all that is under way out of the line. Its work stays saved."""
    cause = causes.CutShort(f"stopped by an error: {fault.message}") if fault else causes.INTERRUPTED
    line.has -= {key for key, _ in line.provisional}
    line.queue.clear()
    line.provisional, line.provisional_trial = [], None
    for live in [live for live in state.tasks.values() if live.line is line]:
        if live.record.state in causes.UNDER_WAY:
            transitions.stop_its_check(state, live)
            transitions.cut_short(state, live.run, live.record, cause)
            state.schedule.free_slot(live.name)
            if live.is_guest:
                transitions.dismiss_guest(state, live)
    for command in state.commands:
        if command.line is line:
            command.fault = fault
