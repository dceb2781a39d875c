"""Checking new results on top of those that are still being landed, in the hope that those pass.

It only gets the checks going. Each stack is then landed in its turn, by a job that finds its checks under way
or passed. So a wrong hope costs time on a machine that had room, and nothing else.
"""

from supervisor.run.machine.events import CheckAhead, Land, Result, Steer
from supervisor.run.machine.state import Ahead, LandingLine, MachineState

#: Results. Each stack is built anew from the tip, so with quick checks tall ones would cost more than they
#: save, and the queue would grow for that. What does not fit waits, and is then landed in one batch.
_TALLEST = 32


def may_start(state: MachineState, line: LandingLine) -> bool:
    job, target = state.landing, line.target
    is_landing = isinstance(job, Land) and job.target == target and not line.provisional
    is_hopeful = not (line.newer_head or state.stopping or any(it.passed is False for it in line.ahead))
    return state.has_room and is_landing and is_hopeful and target.is_checked and not target.per_task


def next_stack(
    state: MachineState, line: LandingLine, ready: list[Result]
) -> tuple[list[Result], list[Result]]:
    """The results that are being checked, in their order; and those that could be checked on top now."""
    _drop_the_stale(state, line, ready)
    if not may_start(state, line) or not isinstance(state.landing, Land):
        return [], []
    under = _in_the_queue(line, (line.ahead[-1].job if line.ahead else state.landing).results)
    taken = {result.key for result in (*under, *state.landing.results)}
    new = [result for result in ready if result.key not in taken]
    return (under, new) if len(under) + len(new) <= _TALLEST else ([], [])


def start(state: MachineState, line: LandingLine, results: list[Result]) -> None:
    line.ahead.append(Ahead(job := CheckAhead(state.job_name(), line.target, line.tip, results)))
    line.first_result, state.has_room = None, False
    state.start(job)


def next_batch(state: MachineState, line: LandingLine, ready: list[Result]) -> list[Result]:
    """The tallest stack that has passed; or else the oldest, whose checks will end first."""
    _drop_the_stale(state, line, ready)
    chosen = [it for it in line.ahead if it.passed][-1:] or line.ahead[:1]
    return _in_the_queue(line, chosen[0].job.results) if chosen else []


def ended(state: MachineState, job: CheckAhead, passed: bool) -> None:
    for ahead in state.line_of(job.target).ahead:
        if ahead.job is job:
            ahead.passed = passed


def _in_the_queue(line: LandingLine, results: list[Result]) -> list[Result]:
    return [it for it in results if (live := line.queue.get(it.key)) and live.result is it]


def _drop_the_stale(state: MachineState, line: LandingLine, ready: list[Result]) -> None:
    """A stack is of use while each of its results has landed or could land now, and one has yet to."""
    kept, can_land = [], {id(result) for result in ready}
    for ahead in line.ahead:
        unlanded = [result for result in ahead.job.results if result.key not in line.has]
        is_of_use = unlanded and all(id(result) in can_land for result in unlanded)
        if is_of_use and not (line.provisional or line.newer_head):
            kept.append(ahead)
        elif ahead.passed is None:
            state.effects.append(Steer(ahead.job.name, stop=True))
    line.ahead = kept
