"""When a task whose result conflicted runs again, so that no attempt is doomed and no task starves.

After its first conflict, it waits for its rivals: the tasks that conflicted before it, and whose work
conflicts with its own. Only one of them could land, so they take turns. All others run at once.
From its second conflict on, it also claims the files that it changed: nothing lands there until it has.
A turn and a claim last while the new result awaits review, and are taken up again with their run.
"""

from collections.abc import Iterable

from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.journal.records import TaskRecord, Wait
from supervisor.run.machine.events import Key, Land, Result
from supervisor.run.machine.state import Contender, LandingLine, LiveTask, MachineState

_AT_REST = (causes.Parked, causes.Provisional)
_KEEP_THEIR_PLACE = (causes.Conflicted, causes.SentBack)


def conflicts_of(record: TaskRecord) -> int:
    return sum(isinstance(attempt.cause, causes.Conflicted) for attempt in record.attempts)


def has_claim(record: TaskRecord) -> bool:
    return conflicts_of(record) > 1


def waits_since(record: TaskRecord) -> float | None:
    """When it first conflicted, or later used up a turn. None if it never conflicted."""
    conflicts = (it for it in record.attempts if isinstance(it.cause, causes.Conflicted))
    if not (first := next(conflicts, None)):
        return None
    since = first.settled or 0
    for later in record.attempts[first.number :]:
        if later.state in causes.FAILURES and not isinstance(later.cause, _KEEP_THEIR_PLACE):
            since = later.settled or since
    return since


def enter(state: MachineState, live: LiveTask, result: Result, rivals: Iterable[Key]) -> None:
    """The task's result has conflicted. One that contends already keeps its place."""
    if not _goes_on(state, live) or live.line.target.per_task:
        return
    paths, wanted, earlier = result.paths, set(rivals), []
    for other in state.contenders.values():
        if other.task is live:
            break
        if other.task.key in wanted:
            earlier.append(other.task)
    results = (other.result for other in live.line.queue.values())
    queued = [other for other in results if other and not paths.isdisjoint(other.paths)]
    state.contenders[live.name] = Contender(live, result, paths, has_claim(live.record), earlier, queued)


def _goes_on(state: MachineState, live: LiveTask) -> bool:
    is_open = live.record.state in causes.OPEN and not isinstance(live.record.cause, causes.Asks)
    return state.tasks.get(live.name) is live and is_open and not isinstance(live.record.cause, _AT_REST)


def drop_those_at_rest(state: MachineState) -> None:
    """Nobody waits for a task that has ended or is parked, or whose work new children already start from."""
    gone = {it.task for it in state.contenders.values() if not _goes_on(state, it.task)}
    for live in gone:
        del state.contenders[live.name]
    for contender in state.contenders.values() if gone else ():
        contender.rivals = [rival for rival in contender.rivals if rival not in gone]


def conflicted(state: MachineState, line: LandingLine) -> list[Result]:
    return [it.result for it in state.contenders.values() if it.task.line is line]


def wait_of(state: MachineState, live: LiveTask) -> Wait | None:
    """What a pending task lets go first."""
    if not (contender := state.contenders.get(live.name)):
        return None
    for rival in contender.rivals:
        if state.schedule.is_ready(rival.name):  # else it may be waiting for this very task
            return Wait(rival.record.id, "their changes conflict, so they take turns")
    for result in contender.queued:
        if (other := live.line.queue.get(result.key)) and other.result is result:
            return Wait(other.record.id, "that is about to land in the same files")
    if not contender.claims:
        return None
    for claimant in _claimants(state, live.line):
        if shared := contender.paths & claimant.paths:
            return Wait(claimant.task.record.id, f"both conflicted in {min(shared)}, so they take turns")
    for name, why in state.schedule.holders_of(contender.paths):
        holder = state.tasks[name or ""]
        if not holder.holds_only_its_files or has_claim(holder.record):
            return Wait(holder.record.id, why)
    return None


def waits_for_landing(state: MachineState, live: LiveTask) -> Wait | None:
    """A claim comes too late for results that are being checked. The task's slot is kept meanwhile."""
    contender, job = state.contenders.get(live.name), state.landing
    if contender and contender.claims and isinstance(job, Land) and job.target == live.line.target:
        for result in job.results:
            is_undecided = result.key != live.key and result.key in live.line.queue
            if is_undecided and not contender.paths.isdisjoint(result.paths):
                return Wait(result.key[1], "that is about to land in the same files")
    return None


def files_to_hold(state: MachineState, task: Task) -> frozenset[str] | None:
    """What a task holds from its start in place of its scope, if anything."""
    contender = state.contenders.get(task.id)
    return contender.paths if contender and contender.claims and task.merges else None


def claims_on(state: MachineState, live: LiveTask) -> list[Wait]:
    """The tasks at work that claim a file which this one's result changes."""
    claimants = _claimants(state, live.line)
    paths = live.result.paths if claimants and live.result else frozenset()
    return [
        Wait(other.task.record.id, f"that has conflicted twice, and goes first in {min(shared)}")
        for other in claimants
        if (shared := paths & other.paths)
    ]


def _claimants(state: MachineState, line: LandingLine) -> list[Contender]:
    at_work = (state.contenders.get(name) for name in sorted(state.at_work) if state.contenders)
    return [it for it in at_work if it and it.claims and it.task.line is line]
