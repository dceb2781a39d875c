"""What passes between the supervisor and a worker. It holds no `Path`, which Pythons pickle differently."""

import logging
from typing import Literal, NamedTuple

from boundary.patterns import Pattern
from supervisor.errors import Interrupted, SuperviseError
from supervisor.processes.protocol import Exit
from supervisor.workspaces.protocol import SetupFailed, WorkspaceGone

Isolation = Literal["auto", "overlay", "copy"]
#: The longest that a worker keeps a question open for want of news, in seconds.
LONGEST_POLL = 1.0


class WorkerFault(SuperviseError):
    """Something is wrong on a worker that is still there. Another worker may not have it."""

    def on(self, worker: str) -> "WorkerFault":
        return WorkerFault(f"on the worker {worker}: {self.message}", self.hint)


class SessionOver(Exception):
    """The worker has ended all that it did for this supervisor."""


class NoSlot(Exception):
    """Other supervisors have all of the worker's slots."""


def as_answer(error: Exception) -> Exception:
    """The error, of a type that the supervisor can act on."""
    if type(error) in (SessionOver, NoSlot, Interrupted, SetupFailed, WorkspaceGone):
        return error
    if isinstance(error, SuperviseError):
        return WorkerFault(error.message, error.hint)
    if isinstance(error, OSError):
        return WorkerFault(str(error))
    logging.getLogger(__name__).error("a bug in supervise", exc_info=error)
    return WorkerFault(f"a bug in supervise: {error!r}", "the worker's own output has the traceback")


class Holdings(NamedTuple):
    #: Objects that the worker has, with all that they reach. The latest in use come last.
    held: list[str]
    #: The commits at which its history ends.
    roots: list[str]


class FileStamp(NamedTuple):
    size: int = 0
    written_ns: int = 0
    mode: int = 0
    #: The target, if it is a link.
    link: str | None = None


class Checkout(NamedTuple):
    """What the worker's stand-in for the user's checkout is to hold."""

    commit: str
    refs: dict[str, str]
    settings: dict[str, str]
    #: The files of `.git/info`.
    info: dict[str, bytes]
    #: The user's files that no commit holds, by path.
    files: dict[str, FileStamp]


class Preparation(NamedTuple):
    isolation: Isolation
    setup: str | None
    timeout: float | None
    #: The user's, for every command.
    variables: dict[str, str]


class Prepared(NamedTuple):
    isolation: str
    warnings: list[str]
    #: The label and the commit of each workspace that an earlier session never released, by its id.
    leftovers: dict[str, tuple[str, str]]


class Lease(NamedTuple):
    """The part of a `Request` that means something on a worker."""

    commit: str
    label: str | None
    scope: tuple[Pattern, ...]
    branch: str | None
    stacked_on: str | None
    fresh: bool
    shares_setup: bool


class Leasing(NamedTuple):
    #: What `setup` has written since the last answer.
    output: bytes
    #: The workspace's root once it is ready; or what went wrong.
    outcome: str | Exception | None


class Scratch(NamedTuple):
    """A child's folder on the supervisor's machine. The worker makes one like it, with a mailbox."""

    folder: str
    files: dict[str, bytes]


class Order(NamedTuple):
    argv: list[str]
    variables: dict[str, str]
    #: 1 if standard error is to go with standard output, or else 2.
    streams: int
    scratch: Scratch | None
    watches_ports: bool


class News(NamedTuple):
    #: Each piece with the index of its stream.
    output: list[tuple[int, bytes]]
    exit: Exit | None
    #: What `supervise ask` has recorded.
    question: bytes | None = None
    #: A fixed port that has opened on the worker's machine since the command began.
    port: int | None = None
