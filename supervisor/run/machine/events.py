"""What the machine is told, and what it asks to have done. All of it is plain data."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from boundary.verdict import Scope
from supervisor.config.tasks import Task
from supervisor.git.entries import Entry
from supervisor.journal.causes import AnyCause
from supervisor.journal.commands import AnyCommand
from supervisor.journal.records import AttemptRecord, CheckRecord, Message, RunRecord, TaskRecord
from supervisor.journal.store import AnyRecord, Measurement

#: A run's id and a task's.
Key = tuple[str, str]


class StoredRun(NamedTuple):
    run: RunRecord
    tasks: dict[str, TaskRecord]


class Target(msgspec.Struct, frozen=True):
    """Where results are to go, and what they must pass."""

    #: The run that has the logs and refs of the landing.
    run: str
    #: None if the work is to go to no branch.
    branch: str | None
    check: str | None
    #: The ref that holds the checked tip, and the commit that stands in for a branch that is missing.
    ref: str
    base: str
    may_create: bool = False
    #: Whether --base asked for commits that the branch may lack.
    brings_base: bool = False
    #: The working tree that may have the branch checked out, if that is not the supervisor's own.
    checkout: str | None = None
    #: Whether `branch` is a pattern, which gives each task a branch of its own.
    per_task: bool = False
    #: Each name with its command. `--check` stands in for them too.
    named_checks: tuple[tuple[str, str], ...] = ()

    @property
    def must_pass(self) -> tuple[object, ...]:
        return self.check, self.named_checks

    @property
    def is_checked(self) -> bool:
        return any(self.must_pass)

    def takes(self, other: "Target") -> bool:
        """Whether work for the other can go on this one's tip."""
        is_same = (self.branch, self.must_pass) == (other.branch, other.must_pass)
        return is_same and (self.run == other.run or self.single_branch is not None)

    @property
    def single_branch(self) -> str | None:
        """The one branch that all of the work is meant for, if there is one."""
        return None if self.per_task else self.branch


class Result(msgspec.Struct, frozen=True):
    """Work that passed the verdict, less what was discarded."""

    key: Key
    attempt: int
    entries: list[Entry]
    message: str
    #: The commit that has all of the work, and its tree.
    commit: str
    tree: str
    needs: tuple[str, ...] = ()
    #: Whether all of its paths are merged with later changes as `merge` paths are.
    merges: bool = False
    #: A person approved this very work, so no other path may be merged with later changes.
    exact: bool = False
    #: The task, if its gates have yet to pass on this work.
    gated_by: Task | None = None

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(entry.path for entry in self.entries)


class Stacked(NamedTuple):
    """A task's commit on a stack."""

    key: Key
    commit: str


class Trial(NamedTuple):
    """The outcome of `regenerate` and the checks on one stack."""

    #: What was checked: the commit that was given, or that of `regenerate` on top of it.
    commit: str
    failure: str | None = None
    log: str | None = None
    #: The name of the check that failed.
    check: str = ""


class Fault(NamedTuple):
    message: str
    hint: str | None = None


class Arrival(msgspec.Struct):
    """A task as the journal and the refs have it, when the machine is to work on it."""

    stored: StoredRun
    id: str
    #: None if it cannot be run here.
    task: Task | None = None
    #: Its finished work, or why it has none that can land. None if it is to run.
    outcome: Result | AnyCause | None = None
    #: Its last attempt, if that was judged again.
    attempt: AttemptRecord | None = None
    needs: tuple[str, ...] = ()
    #: It stays as it is, having ended, or waiting for a person with no work to land.
    rests: bool = False
    #: Its child can be given a message without being stopped.
    listens: bool = False


class ArrivalGroup(msgspec.Struct):
    """Arrivals for one target."""

    target: Target
    #: The commit that they start from, and the tasks whose work it has.
    tip: str
    has: set[Key]
    arrivals: list[Arrival]
    notes: list[str] = []
    #: Where the user has moved the branch, if `tip` lacks that.
    newer_head: str | None = None
    #: The run that a command is about as a whole.
    whole_run: StoredRun | None = None


# Jobs: the effects that take time. An executor carries each out, and ends it with `JobEnded`.


class Job(msgspec.Struct, frozen=True):
    pass


class RunAttempt(Job, frozen=True):
    #: The machine's name for the task.
    name: str
    run: RunRecord
    target: Target
    task: Task
    #: A copy, whose last attempt is the one to run.
    record: TaskRecord
    #: Of the tasks that it waited for, those that did not succeed, with why.
    unlanded: dict[str, str]


class Land(Job, frozen=True):
    """Stack these results and check them. With none, decide the provisional stack."""

    target: Target
    tip: str
    results: list[Result]
    provisional: list[Stacked]
    provisional_trial: Trial | None
    #: Earlier results that conflicted, and whose tasks have yet to land. The oldest is first.
    conflicted: list[Result] = []
    #: If set, the head that the tip was built on. Should the branch be elsewhere, the job only says so.
    built_on: str | None = None


class CheckAhead(Job, frozen=True):
    """Check these results as if the first of them, which are being landed, had passed. It decides nothing."""

    #: What a `Steer` calls it.
    name: str
    target: Target
    tip: str
    results: list[Result]


class CheckForReview(Job, frozen=True):
    """See whether this result would land on the tip, before a person is asked."""

    name: str
    target: Target
    tip: str
    result: Result
    #: As for `Land`.
    conflicted: list[Result]


class Deliver(Job, frozen=True):
    """Bring these commits, and no others, to the branch."""

    target: Target
    tip: str
    commits: list[Stacked]
    #: Whether to try the branch; and whether, failing that, to leave them on the run's own branch.
    moves: bool
    is_last: bool
    #: Other runs that have nothing else to deliver, each with its head, which the new tip replaces.
    replaces: dict[str, str]
    #: As for `Land`.
    built_on: str | None = None


class Follow(Job, frozen=True):
    """Make the tip the branch's head, and see whether that has the work of these tasks."""

    target: Target
    tasks: frozenset[Key]


#: The jobs that a `Steer` can reach.
Steerable = RunAttempt | CheckAhead | CheckForReview


# The effects that the loop carries out at once, in order.


class Save(NamedTuple):
    run: str
    records: list[AnyRecord]


class Show(NamedTuple):
    """A note, or a task of the live run as it is just after a change."""

    what: str | TaskRecord


class Steer(NamedTuple):
    """Stop a job, or pass the child of an attempt a message and its scope."""

    name: str
    stop: bool
    message: Message | None = None
    scope: Scope | None = None


class ShowAdded(NamedTuple):
    """The live run has these tasks too, whose records go on changing in place."""

    tasks: list[TaskRecord]


Effect = Job | Save | Show | ShowAdded | Steer


# Events.


class Tick(NamedTuple):
    """Time has passed."""


class Began(NamedTuple):
    stored: StoredRun
    group: ArrivalGroup
    #: The commits in the tip that the branch has yet to get; and all the runs that are read.
    undelivered: list[Stacked]
    others: list[StoredRun]
    #: Tasks of other runs, for which a person's decision has yet to take effect.
    owed: list[ArrivalGroup]
    #: The work of its tasks that have conflicted and go on, each with its rivals, in their order.
    contenders: Sequence[tuple[Result, tuple[Key, ...]]] = ()
    #: Whether nothing is to start before `Proceed`, so that the command which began it is served first.
    paused: bool = False


class Proceed(NamedTuple):
    pass


class Asked(NamedTuple):
    command: AnyCommand
    group: ArrivalGroup


class Recovered(NamedTuple):
    """What refs say of a run that no supervisor is at work on."""

    stored: StoredRun
    head: str
    #: By task: its commit, the branch that it is for, and whether it has reached that.
    landed: dict[str, tuple[str, str, bool]]


class WorkFound(NamedTuple):
    """An attempt, with the work that it left under a ref or in its workspace."""

    run: str
    task: TaskRecord
    attempt: AttemptRecord


class RunAbandoned(NamedTuple):
    stored: StoredRun


class Superseded(NamedTuple):
    """A new run does this task again, so what a person decided on it here is no longer owed."""

    run: str
    task: TaskRecord


class Ended(NamedTuple):
    """The machine is idle, and no command waits."""


class Stop(NamedTuple):
    #: None if a person asked for it.
    fault: Fault | None = None


class JobsAllowed(NamedTuple):
    jobs: int


class WorkersChanged(NamedTuple):
    slots: int


class RoomChanged(NamedTuple):
    #: Whether another check could start now.
    has_room: bool


class BudgetSpent(NamedTuple):
    why: str


class Measured(NamedTuple):
    run: str
    record: Measurement


class Noted(NamedTuple):
    note: str
    #: The landing that it is about, if any.
    target: Target | None = None


class ChildEnded(NamedTuple):
    """Its work has yet to be saved and judged."""

    name: str


class Progressed(NamedTuple):
    name: str
    attempt: AttemptRecord


class Checking(NamedTuple):
    what: str
    #: It tells this run of a check from the others.
    log: str


class Checked(NamedTuple):
    target: Target
    what: str
    record: CheckRecord


class Advanced(NamedTuple):
    """A ref has moved to a checked commit."""

    target: Target
    tip: str
    commits: list[Stacked]
    #: Set if that ref is a branch of theirs, and not the tip.
    branch: str | None = None


class StackedProvisionally(NamedTuple):
    """These are stacked on a tip that fails the check by itself."""

    target: Target
    commits: list[Stacked]
    trial: Trial | None


class Refused(NamedTuple):
    target: Target
    key: Key
    cause: AnyCause
    #: After a conflict: the earlier conflicted tasks whose work conflicts with this work too.
    rivals: tuple[Key, ...] = ()


class BranchMoved(NamedTuple):
    """The user has moved the live run's branch."""

    head: str


class WayChanged(NamedTuple):
    """What kept commits off the live run's branch may be gone."""


class Followed(NamedTuple):
    head: str
    #: Those of the job's tasks whose work it has.
    has: set[Key]


class Delivered(NamedTuple):
    #: The branch that has the commits now, if any does.
    branch: str | None
    obstacle: str | None
    #: Those that reached the target in spite of the obstacle, and so are not among the commits.
    early: Sequence[Key] = ()
    #: Where the branch is then.
    head: str | None = None


class AttemptEnded(NamedTuple):
    #: None if the attempt was refused before it began.
    attempt: AttemptRecord | None
    outcome: Result | AnyCause


class CheckedAhead(NamedTuple):
    passed: bool


class CheckedForReview(NamedTuple):
    #: Why it would not land, if that is its own doing.
    refusal: Refused | None = None
    base_fails: bool = False


JobOutcome = AttemptEnded | Delivered | BranchMoved | Followed | CheckedAhead | CheckedForReview | None


class JobEnded(NamedTuple):
    job: Job
    #: None if it was interrupted, or has reported all as it went.
    outcome: JobOutcome | Fault


AboutStoredRun = Recovered | WorkFound | RunAbandoned | Superseded
FromLanding = Checking | Checked | Advanced | StackedProvisionally | Refused
FromJob = Measured | Noted | ChildEnded | Progressed | FromLanding | JobEnded
Sensed = JobsAllowed | WorkersChanged | RoomChanged | BudgetSpent | BranchMoved | WayChanged
Event = Tick | Began | Proceed | Asked | Ended | Stop | Sensed | FromJob | AboutStoredRun
#: How a job tells the machine of an event. Safe from any thread.
Report = Callable[[Event], None]
