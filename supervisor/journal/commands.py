"""What any process may ask of the supervisor that holds the lock, and the answer that it gets."""

import os
import time

import msgspec

from supervisor.journal.records import Invocation, RunRecord, TaskRecord, Terms


class _Command(msgspec.Struct, tag=True, kw_only=True):
    run: str
    #: The sender's working tree, which may be another than the supervisor's.
    checkout: str = ""
    #: The check in ownership.yaml now, which may not be the one that a live run read.
    check: str | None = None
    id: str = msgspec.field(default_factory=lambda: os.urandom(6).hex())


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


AnyCommand = Decide | LandSaved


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
    time: float = msgspec.field(default_factory=time.time)
