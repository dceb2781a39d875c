"""What the journal holds. A new field needs a default, so that older journals still open."""

from typing import Literal, NamedTuple

import msgspec

from boundary.ownership import OWNERSHIP_FILE
from boundary.patterns import Pattern
from boundary.verdict import ChangeKind, Rule, Scope
from supervisor.config.spec import Again, AgentSpec, BudgetSpec, NotifySpec, Overlap
from supervisor.config.tasks import Item, Task
from supervisor.config.units import Dollars, Tokens
from supervisor.git.refs import run_branch
from supervisor.journal.causes import AnyCause, State, TurnedDown
from supervisor.journal.measurements import TrafficRecord


class ViolationRecord(msgspec.Struct):
    path: str
    change: ChangeKind
    owner: str | None
    rule: Rule


class ScopeRecord(msgspec.Struct):
    owners: list[str] = []
    paths: list[str] = []
    protect: list[str] = []
    exclusive: bool = False
    allow: list[str] = []

    @classmethod
    def of(cls, scope: Scope) -> "ScopeRecord":
        paths, protect, allow = ([f"./{p}/" for p in it] for it in (scope.paths, scope.protect, scope.allow))
        return cls(list(scope.owners), paths, protect, scope.exclusive, allow)

    def load(self) -> Scope:
        paths, protect, allow = (
            tuple(map(Pattern.parse, it)) for it in (self.paths, self.protect, self.allow)
        )
        return Scope(tuple(self.owners), paths, protect, self.exclusive, allow)


class GateRecord(msgspec.Struct):
    command: str
    #: None if it passed.
    failure: str | None
    seconds: float
    log: str


class Hold(msgspec.Struct):
    """One wait for a person: of finished work, of an irreversible task before it starts, or of a question."""

    kind: Literal["result", "start", "question"]
    #: What exactly is decided on: the id of the work's tree, or a digest of the task or the question.
    subject: str
    attempt: int
    since: float
    commit: str | None = None
    command: str | None = None
    until: float | None = None
    decision: Literal["approved", "rejected"] | None = None
    comment: str | None = None


class Question(msgspec.Struct):
    text: str
    #: The patterns that the child asks to have in its scope.
    paths: list[str] = []


class Message(msgspec.Struct):
    """What a person told a task."""

    text: str
    #: The question that it answers, and the patterns that it added to the scope.
    answers: str | None = None
    allowed: list[str] = []


class Definition(msgspec.Struct, omit_defaults=True):
    """A task as it was given, so that it can go on when its file has changed. Its record has the scope."""

    prompt: str = ""
    agent: AgentSpec | None = None
    run: str | None = None
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    timeout: float | None = None
    retries: int = 0
    gates: tuple[str, ...] = ()
    review: bool = False
    irreversible: bool = False
    merges: bool = False
    continues: bool = False
    starts_afresh: bool = False
    notify: NotifySpec | None = None
    message: str | None = None
    item: Item | None = None
    variables: tuple[tuple[str, str], ...] = ()
    budget: tuple[float | None, int | None] | None = None

    @classmethod
    def of(cls, task: Task) -> "Definition":
        kept = cls(**{key: getattr(task, key) for key in cls.__struct_fields__})
        kept.timeout = task.timeout and float(task.timeout)
        if budget := task.budget:
            usd, tokens = budget.usd, budget.tokens
            kept.budget = None if usd is None else float(usd), None if tokens is None else int(tokens)
        return kept

    def load(self, name: str, scope: Scope) -> Task:
        keys = msgspec.structs.asdict(self)
        if self.budget:
            usd, tokens = self.budget
            keys["budget"] = BudgetSpec(
                None if usd is None else Dollars(usd), None if tokens is None else Tokens(tokens)
            )
        return Task(name, scope, **keys)


class Terms(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a person asked for a task's work to land, where that may differ from its run."""

    #: The sender's working tree, and the --check and --force of `land`.
    checkout: str = ""
    check: str | None = None
    force: bool = False


class Wait(NamedTuple):
    """One thing that a task waits for."""

    #: None if no one task is in its way.
    task: str | None
    why: str


class WaitsRecord(msgspec.Struct):
    """Why a run's tasks wait, each list of reasons with the tasks that it is true of."""

    groups: list[tuple[list[Wait], list[str]]]


class SeenRecord(msgspec.Struct):
    """When `status` or `wait` last showed the end of a run that `add` started."""

    time: float


class ConversationRecord(msgspec.Struct, frozen=True):
    """Which conversation a preset's child had. What was said is not in the journal."""

    preset: str
    model: str | None
    id: str
    #: The workspace, as the child saw it.
    root: str
    #: The number of the attempt whose conversation it resumed.
    resumed: int | None = None


class AttemptRecord(msgspec.Struct):
    number: int
    #: The commit that its workspace held.
    base: str
    #: File names are relative to the journal's folder.
    log: str | None = None
    #: The number of the earlier attempt that it goes on from. None if it starts afresh.
    continues: int | None = None
    #: The files in which that work lay with conflict markers.
    conflicts: list[str] = []
    #: The paths at which it conflicted and no marker could say so, until it has changed them anew.
    left_out: list[str] = []
    #: It went on from an earlier attempt, and left no change.
    undid_its_work: bool = False
    check_log: str | None = None
    #: When it began to wait for its turn, and when that came. Its workspace is ready at `started`.
    queued: float | None = None
    admitted: float | None = None
    started: float | None = None
    ended: float | None = None
    #: When its outcome was settled.
    settled: float | None = None
    #: Seconds until the child was ready to work, and whether it was a worker that was already running.
    startup: float | None = None
    warm: bool = False
    #: The name of the cluster's worker that had it.
    worker: str | None = None
    #: None unless it is kept for a later attempt.
    conversation: ConversationRecord | None = None
    #: None without the gateway.
    traffic: TrafficRecord | None = None
    #: None until the attempt's outcome is known.
    state: State | None = None
    reason: str | None = None
    cause: AnyCause | None = None
    #: The child succeeded and stayed in scope, so its saved work can land without running it again.
    accepted: bool = False
    saved: str | None = None
    summary: str | None = None
    #: That of the child's own last commit, in this attempt or in one that it goes on from.
    message: str | None = None
    question: Question | None = None
    #: How many of the task's messages its child got.
    heard: int = 0
    #: A person made it, with `supervise open`.
    by_hand: bool = False
    violations: list[ViolationRecord] = []
    discarded: list[str] = []
    #: Changed paths that no commit can hold, and that `saved` therefore lacks.
    unlandable: list[str] = []
    gates: list[GateRecord] = []
    notes: list[str] = []
    peak_rss_bytes: int | None = None
    last_output: str | None = None
    #: Set while the child is silent for long: since when.
    silent_since: float | None = None

    @property
    def has_work(self) -> bool:
        """One that was cut off before its child began may hold a mere part of the work that it was given."""
        return self.saved is not None and (self.started is not None or self.continues is None)


class TaskRecord(msgspec.Struct):
    id: str
    position: int
    title: str
    scope: ScopeRecord
    state: State = "pending"
    reason: str | None = None
    attempts: list[AttemptRecord] = []
    holds: list[Hold] = []
    #: Whether its child is an agent, from which model traffic is to be expected.
    is_agent: bool = False
    pool: str | None = None
    #: For an item: its map's id.
    map: str | None = None
    commit: str | None = None
    #: The branch that its commit was put on; and the one that it is for, until it has reached that.
    branch: str | None = None
    bound_for: str | None = None
    #: `reason` is this, in words.
    cause: AnyCause | None = None
    #: Kept from its first attempt or hold on.
    definition: Definition | None = None
    #: What a person asked of it has yet to take full effect. Any `--resume` takes it up, whatever its run.
    owed: bool = False
    terms: Terms = Terms()
    #: It came by `supervise add`, so its `definition` is all that there is of it.
    added: bool = False
    messages: list[Message] = []
    #: How its next attempt begins, if a person's word decides that.
    next_start: Again | None = None
    #: Its child has been told to stop.
    stopping: bool = False
    #: What keeps its commit off the branch.
    obstacle: str | None = None

    def describe(self, task: Task) -> None:
        self.title, self.scope = task.title, ScopeRecord.of(task.scope)
        self.is_agent, self.pool = task.agent is not None, task.pool
        self.map = task.item.map if task.item else None

    @property
    def granted(self) -> list[str]:
        """The patterns that a person has added to its scope."""
        return [pattern for message in self.messages for pattern in message.allowed]

    @property
    def question(self) -> Question | None:
        """The one that awaits an answer."""
        is_asking = self.state == "held" and self.holds[-1].kind == "question"
        return self.attempts[self.holds[-1].attempt - 1].question if is_asking else None

    @property
    def last(self) -> AttemptRecord | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def merges(self) -> bool:
        """Whether it ran under `overlap: merge`."""
        return bool(self.definition and self.definition.merges)

    @property
    def approved(self) -> bool:
        """Whether a person approved the work of its last attempt."""
        wanted = "result", len(self.attempts), "approved"
        return any((hold.kind, hold.attempt, hold.decision) == wanted for hold in self.holds)

    @property
    def has_unconfirmed_approval(self) -> bool:
        """Whether it is being landed for a sender with no answer yet, so that a kill undoes the approval."""
        return self.state == "checking" and self.approved and not self.owed

    @property
    def waives_needs(self) -> bool:
        """Whether it is still being landed for a `land --force`."""
        return self.owed and self.terms.force

    @property
    def attempt_to_continue(self) -> int | None:
        """The latest attempt that left work, or else whose child ran. Work that was turned down is not."""
        for attempt in reversed(self.attempts):
            if type(attempt.cause) is TurnedDown and self.next_start != "continue":
                return None
            if attempt.has_work or attempt.undid_its_work or (attempt.ended and not attempt.continues):
                return attempt.number
        return self.attempts[-1].number if self.attempts and not self.attempts[-1].saved else None

    @property
    def last_saved(self) -> AttemptRecord | None:
        return next((attempt for attempt in reversed(self.attempts) if attempt.has_work), None)


#: These stand where a named check has its name.
WHOLE_CHECK, REGENERATE = "(check)", "(regenerate)"


class CheckRecord(msgspec.Struct):
    """One run of a check, or of `regenerate`."""

    commit: str
    log: str
    started: float
    ended: float
    #: None if it passed, or was abandoned.
    failure: str | None
    name: str = WHOLE_CHECK
    #: It gave no verdict: it was stopped, or it passed in company that may have helped it.
    is_abandoned: bool = False
    #: A digest of its command and inputs.
    inputs: str | None = None
    #: When a landing began to wait for it, if one did.
    awaited: float | None = None

    @property
    def has_verdict(self) -> bool:
        """Whether it says that the work under test passes a check, or cannot land."""
        return not self.is_abandoned and (self.name != REGENERATE or self.failure is not None)


class PoolRecord(msgspec.Struct):
    size: int
    max_size: int
    priority: int


class ClusterRecord(msgspec.Struct):
    """Where a run's checks and shell tasks go, and what goes with them. It holds no variable's value."""

    address: str
    files: list[str] = []
    variables: list[str] = []
    #: Seconds.
    patience: float = 10.0


class Invocation(msgspec.Struct):
    """How a run was asked for, so that a bare `--resume` can ask again."""

    file: str | None = None
    tasks: list[str] = []
    agent: str | None = None
    only: list[str] = []
    jobs: int | Literal["auto"] | None = None
    overlap: Overlap | None = None
    isolation: Literal["auto", "overlay", "copy", "shared"] | None = None
    check: str | None = None
    branch: str | None = None
    base: str | None = None
    gateway: Literal["pace", "record", "off"] | None = None
    #: Empty for none, whatever the task file says.
    workers: str | None = None
    #: Whether items whose output is there are done again.
    redo: bool = False
    wait: bool = False
    #: `add`, `retry` or `send` started it, or took it up. It moves the branch as work passes.
    by_add: bool = False
    #: The task file whose other keys apply to such a run, if that is not tasks.yaml.
    settings: str | None = None

    @property
    def has_own_branches(self) -> bool:
        """Whether each task lands on a branch of its own."""
        return "{task}" in (self.branch or "")


RunState = Literal["running", "interrupted", "parked", "waiting", "finished", "abandoned"]


class RunRecord(msgspec.Struct):
    id: str
    started: float
    base: str
    head: str
    #: The branch that the work is meant for.
    target: str
    invocation: Invocation
    #: A landing is told as a run of the kind 'land', which only version 0.1.0 stores.
    kind: Literal["run", "land", "compare"] = "run"
    #: A run that was killed stays 'running' here; only the lock tells whether it lives.
    state: RunState = "running"
    ended: float | None = None
    isolation: str | None = None
    isolation_reason: str | None = None
    #: None for `auto`, whose decisions are JobsRecords.
    jobs: int | None = None
    gateway: Literal["pace", "record", "off"] = "off"
    check: str | None = None
    named_checks: list[str] = []
    #: How often one of them all has run to its end.
    checks: int = 0
    pools: dict[str, PoolRecord] = {}
    cluster: ClusterRecord | None = None
    #: Why the commits are on the run's own branch and not on the target.
    obstacle: str | None = None
    #: The task file, if it lies in the repository.
    task_file: str | None = None
    notes: list[str] = []
    #: Whether the target has ever been moved to its work.
    has_delivered: bool = False
    #: The tasks of other runs that it took up for a person, and that did not succeed.
    failed_guests: list[str] = []
    #: The tasks of other runs that `retry` or `send` gave it, each after its run's id.
    guests: list[tuple[str, str]] = []
    #: The error that stopped it, and what to do about that.
    error: str | None = None
    hint: str | None = None

    @property
    def has_own_branches(self) -> bool:
        return self.invocation.has_own_branches

    @property
    def is_checked(self) -> bool:
        return bool(self.check or self.named_checks)

    @property
    def single_target(self) -> str | None:
        """The one branch that all of its work is meant for, if there is one."""
        return None if self.has_own_branches else self.target

    @property
    def config_files(self) -> list[str]:
        return [OWNERSHIP_FILE, *filter(None, [self.task_file])]

    def has_yet_to_deliver(self, task: TaskRecord) -> bool:
        """Whether the task's commit passed the check, but has yet to reach this run's target."""
        # Version 0.1.0 knew no other target than the run's, and stored no `bound_for`.
        is_stranded = task.branch is None or task.branch == run_branch(self.id) != self.target
        return task.state == "landed" and (task.bound_for == self.target if task.bound_for else is_stranded)

    @property
    def unfinished(self) -> bool:
        return self.state in ("running", "interrupted", "parked")
