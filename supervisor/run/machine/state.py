"""All that the machine knows, and the questions by which features take part."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

import msgspec

from supervisor.config.tasks import Task
from supervisor.journal.causes import AnyCause
from supervisor.journal.commands import Decide, LandSaved
from supervisor.journal.records import Hold, RunRecord, TaskRecord
from supervisor.journal.store import AnyRecord
from supervisor.run.machine.events import (
    CheckAhead,
    CheckForReview,
    Deliver,
    Effect,
    Fault,
    Follow,
    Job,
    Key,
    Land,
    Result,
    Show,
    Stacked,
    StoredRun,
    Target,
    Trial,
)
from supervisor.run.scheduling.schedule import Schedule


class LandingLine(msgspec.Struct, eq=False):
    """The landing queue's work for one target: results, then checked commits, then the branch."""

    target: Target
    tip: str
    #: The tasks whose work a child that starts now would have.
    has: set[Key]
    queue: "dict[Key, LiveTask]" = {}
    #: Results on a tip that fails the check. Nobody can be blamed, so they are checked as one.
    provisional: list[Stacked] = []
    provisional_trial: Trial | None = None
    undelivered: dict[Key, str] = {}
    #: The tip when delivery was last tried, and whether that was to be the last try.
    tried: tuple[str, bool] | None = None
    obstacle: str | None = None
    checks: int = 0
    #: When the first and the latest of the waiting results came.
    first_result: float | None = None
    last_result: float = 0.0
    #: The branch's head as the tip was built on it; and where the user has moved it, until the tip follows.
    head: str = ""
    newer_head: str | None = None
    #: The work of what is undelivered or provisional, to be landed anew if the tip follows.
    passed: "dict[Key, tuple[LiveTask, Result]]" = {}
    #: The commit at which the run's own branch was left, for want of the target.
    left_at: str | None = None
    #: The stacks that are checked on top of the landing, oldest first.
    ahead: list["Ahead"] = []

    @property
    def start(self) -> str:
        """The commit that a new child starts from."""
        return self.newer_head or (self.provisional[-1].commit if self.provisional else self.tip)


class Ahead(msgspec.Struct, eq=False):
    job: CheckAhead
    #: None while the job is out.
    passed: bool | None = None


class LiveTask(msgspec.Struct, eq=False):
    """A task that the machine works on. A guest is one that a command brought, and goes once at rest."""

    #: The id of a task of the live run. A guest's name has its run too.
    name: str
    run: RunRecord
    record: TaskRecord
    line: LandingLine
    task: Task | None
    needs: tuple[str, ...]
    queued: float
    result: Result | None = None
    failures: int = 0

    @property
    def key(self) -> Key:
        return self.run.id, self.record.id

    @property
    def is_guest(self) -> bool:
        return self.name != self.record.id

    @property
    def holds_only_its_files(self) -> bool:
        """Whether it has a result that keeps others off the paths that it changes, and off no more."""
        return self.result is not None and (self.is_guest or self.result.merges)


class Contender(msgspec.Struct, eq=False):
    """A task whose result conflicted, and that is to run again. See `turns.py`."""

    task: LiveTask
    result: Result
    paths: frozenset[str]
    #: Whether nothing else may land in those paths while its child works.
    claims: bool
    #: What it lets go first: earlier contenders, and results that were in the queue already.
    rivals: list[LiveTask]
    queued: list[Result]


class OpenCommand(msgspec.Struct, eq=False):
    """A command that is answered when its tasks have come to rest."""

    command: Decide | LandSaved
    line: LandingLine
    tasks: list[LiveTask]
    #: When it came, and the line's tip and number of checks then.
    since: float
    base: str
    checks: int
    notes: list[str]
    fault: Fault | None = None


class Transition(NamedTuple):
    task: LiveTask
    cause: AnyCause
    #: What a person is to decide on, if it is to wait for one.
    hold: Hold | None = None


class Feature:
    """A rule that not every run needs. No feature depends on another, so their order does not matter."""

    def delay(self, state: "MachineState", task: LiveTask) -> str | None:
        """Why the task may not start now."""
        return None

    def detain(self, state: "MachineState", task: LiveTask, result: Result) -> Transition | None:
        """What is to happen in place of the result's joining the landing queue."""
        return None

    def due(self, state: "MachineState") -> Iterable[Transition]:
        """Transitions of pending tasks. Asked when all that can start has started."""
        return ()

    def wake_at(self, state: "MachineState") -> float | None:
        """When the answers above will change by themselves. The run does not end before."""
        return None

    def moved(self, state: "MachineState", task: LiveTask, cause: AnyCause) -> None:
        """Told of each transition. It may ask for jobs, and make notes."""

    def stepped(self, state: "MachineState") -> None:
        """Told as a step ends, when `state.changed` have their last word. It may ask for jobs."""


class MachineState(msgspec.Struct):
    schedule: Schedule
    features: Sequence[Feature] = ()
    jobs: int = 1
    #: Children, checks and the user's branch have one working tree between them.
    takes_turns: bool = False
    #: Whether to stay while a task of the live run waits for a person.
    stays: bool = False

    now: float = 0.0
    #: The live run and its line. None in a supervisor that only serves commands.
    run: RunRecord | None = None
    line: LandingLine | None = None
    runs: dict[str, StoredRun] = {}
    tasks: dict[str, LiveTask] = {}
    lines: dict[Target, LandingLine] = {}
    commands: list[OpenCommand] = []
    #: By task, in the order of their first conflict.
    contenders: dict[str, Contender] = {}
    #: The tasks whose result is `Postponed`, each with the task that it waits for.
    postponed: dict[str, str] = {}
    #: The tasks whose child has ended, and whose result is yet to come.
    finishing: set[str] = set()
    #: The tasks whose result is being checked for a reviewer.
    before_review: dict[str, CheckForReview] = {}
    budget_spent: str | None = None
    #: Whether another check could start now.
    has_room: bool = False
    #: How many commands the cluster's workers take at once.
    worker_slots: int = 0

    jobs_out: int = 0
    jobs_started: int = 0
    #: One landing or delivery at a time.
    landing: Land | Deliver | Follow | None = None
    paused: bool = False
    stopping: bool = False
    fault: Fault | None = None
    #: When to send a `Tick`, should nothing else happen.
    wake_at: float | None = None
    is_idle: bool = True

    #: What this step has asked for, and has changed, so far.
    effects: list[Effect] = []
    unsaved: dict[str, dict[int, AnyRecord]] = {}
    #: The tasks that have entered a state, or reached their branch.
    changed: dict[Key, TaskRecord] = {}

    @property
    def delivers_at_once(self) -> bool:
        """Whether the branch moves as work passes, and not only when no child is at work."""
        return bool(self.run and self.run.invocation.by_add) and not self.takes_turns

    @property
    def at_work(self) -> Set[str]:
        """The tasks that will come to the landing queue, or to rest, with nobody's help."""
        running = self.schedule.running
        return running | self.before_review.keys() if self.before_review else running

    def line_of(self, target: Target) -> LandingLine:
        """The line of a job's target, which may have made its first delivery since the job began."""
        return self.lines.get(target) or self.lines[msgspec.structs.replace(target, brings_base=False)]

    def job_name(self) -> str:
        """A name for the next job, which no task can have."""
        return f"\0{self.jobs_started}"

    def built_on(self, line: LandingLine) -> str | None:
        """The head that a job is to find its branch at, if the line follows that branch."""
        return (
            line.head if self.delivers_at_once and line is self.line and line.target.single_branch else None
        )

    def find(self, key: Key) -> LiveTask:
        return self.tasks.get(guest_name(key)) or self.tasks[key[1]]

    def live(self, key: Key) -> LiveTask | None:
        """The task, if the machine works on it."""
        own = self.tasks.get(key[1]) if self.run and key[0] == self.run.id else None
        return self.tasks.get(guest_name(key)) or own

    def line_taking(self, target: Target) -> LandingLine | None:
        """The live run's line, or another of the same run's work that is still in use."""
        if self.line and self.line.target.takes(target):
            return self.line
        lines = (line for line in self.lines.values() if line.target.run == target.run)
        return next((line for line in lines if line.target.takes(target) and not self.is_at_rest(line)), None)

    def is_at_rest(self, line: LandingLine) -> bool:
        """Whether nothing is built on its tip that the branch lacks, so that it can follow the branch."""
        in_use = (
            line.undelivered
            or line.provisional
            or line.queue
            or line.newer_head
            or (self.landing and self.landing.target == line.target)
        )
        return not in_use and not any(self.tasks[name].line is line for name in self.at_work)

    def delay(self, name: str) -> str | None:
        """Why a task may not start, though its scope and a slot may be free."""
        live = self.tasks[name]
        if not live.is_guest and guest_name(live.key) in self.tasks:
            return "its saved work is being landed"
        return next(filter(None, (feature.delay(self, live) for feature in self.features)), None)

    def short_of_slots(self, among: Callable[[str], bool]) -> Iterator[Task]:
        """The tasks that lack nothing but a slot."""
        return (task for task in self.schedule.short_of_slots(self.jobs, among) if not self.delay(task.id))

    def start(self, job: Job) -> None:
        self.jobs_out += 1
        self.jobs_started += 1
        self.effects.append(job)

    def save(self, run: str, *records: AnyRecord) -> None:
        self.unsaved.setdefault(run, {}).update((id(record), record) for record in records)

    def note(self, note: str, line: LandingLine | None = None) -> None:
        """Tells whoever asked for the work on that line. Without a line, it tells everybody."""
        askers = [command for command in self.commands if line in (None, command.line)]
        for command in askers:
            if note not in command.notes:
                command.notes.append(note)
        if not self.run:
            self.effects.append(Show(note))
        elif line in (None, self.line) or not askers:
            self.note_in_run(note)

    def note_in_run(self, note: str) -> None:
        if self.run and note not in self.run.notes:
            self.run.notes.append(note)
            self.save(self.run.id, self.run)
            self.effects.append(Show(note))


def guest_name(key: Key) -> str:
    return f"{key[1]} of run {key[0]}"
