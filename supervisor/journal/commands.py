"""What any process may ask of the supervisor that holds the lock, and the answer that it gets."""

import os
import time

import msgspec

from boundary.ownership import OwnershipSpec
from boundary.problems import InvalidInput, Problem
from supervisor.config.spec import Again
from supervisor.config.tasks import NewTask
from supervisor.errors import SuperviseError
from supervisor.journal.records import AttemptRecord, Invocation, RunRecord, TaskRecord, Terms

#: Any other exception is a bug.
USERS_ERRORS = SuperviseError, InvalidInput, OSError


class _Command(msgspec.Struct, tag=True, kw_only=True):
    run: str
    #: The sender's working tree, which may be another than the supervisor's.
    checkout: str = ""
    #: The checks in ownership.yaml now, which may not be those that a live run read.
    check: str | None = None
    named_checks: dict[str, str] = {}
    id: str = msgspec.field(default_factory=lambda: os.urandom(6).hex())

    def take_checks(self, spec: OwnershipSpec) -> None:
        self.check, self.named_checks = spec.check, spec.check_commands


class Decide(_Command):
    """Approve or reject what a task holds for a person."""

    task: str
    approve: bool
    #: The id, or its start, of what the person was shown.
    subject: str = ""
    comment: str = ""

    def __post_init__(self) -> None:
        self.comment = self.comment.replace("\0", "").strip()

    @property
    def terms(self) -> Terms:
        return Terms(self.checkout)


class LandSaved(_Command):
    """Land the saved work of one task, or with None, of the whole run."""

    task: str | None
    #: The branch that it is for, and where that would begin if it does not exist.
    branch: str
    base: str
    #: Its `check`, `branch` and `isolation` apply.
    invocation: Invocation
    #: Patterns that may land although they lie outside the scope, and patterns to leave out.
    allow: list[str] = []
    drop: list[str] = []
    #: Land it without its gates and without the tasks that it needs.
    force: bool = False

    @property
    def terms(self) -> Terms:
        return Terms(self.checkout, self.invocation.check, self.force)


class Add(_Command):
    """Give the live run a task, or those of a file. Its `run` is empty."""

    given: NewTask | None = None
    file: str | None = None
    #: The branch that the sender is on.
    branch: str | None = None


class StopTasks(_Command):
    """Stop these tasks; or with none, all that are at work or have yet to start."""

    tasks: list[str]


class Send(_Command):
    """Steer a task, or answer its question."""

    task: str
    text: str
    allow: list[str] = []
    #: If set, the start of the subject of the question that it answers.
    subject: str | None = None


class Retry(_Command):
    task: str
    text: str = ""
    allow: list[str] = []
    again: Again | None = None


class SaveEdits(_Command):
    """Make what a person left in `supervise open` the task's newest attempt."""

    task: str
    attempt: AttemptRecord
    #: The commit that has the work, and its tree.
    commit: str
    tree: str


TalkCommand = Add | StopTasks | Send | Retry | SaveEdits
AnyCommand = Decide | LandSaved | TalkCommand


class Answer(msgspec.Struct, tag=True):
    command: str
    #: The command's tasks as it left them; and, if it landed any, that landing told as a run of its own.
    tasks: list[TaskRecord] = []
    landing: RunRecord | None = None
    notes: list[str] = []
    #: The live run that goes on with it, if one does.
    taken_up_by: str | None = None
    #: Why it was refused or failed, and what to do about that.
    error: str | None = None
    hint: str | None = None
    #: The same, if the error is one or more mistakes in the user's input.
    problems: list[Problem] = []
    #: For a message: whether the child can get it without being stopped.
    within_turn: bool = False
    time: float = msgspec.field(default_factory=time.time)

    @classmethod
    def refusal(cls, command: str, error: Exception) -> "Answer":
        if not isinstance(error, USERS_ERRORS):
            return cls(command, error=f"this is a bug in supervise: {error!r}", hint="please report it")
        problems = error.problems if isinstance(error, InvalidInput) else []
        return cls(command, error=str(error), hint=getattr(error, "hint", None), problems=problems)
