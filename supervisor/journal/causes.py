"""The states of a task, and the causes that lead to each. Code asks for a cause's type, never its words."""

import math
from typing import ClassVar, Literal

import msgspec

State = Literal[
    "pending",
    "running",
    "checking",  # its work is saved and in scope, and is in the landing queue
    "held",  # for a person
    "landed",
    "unchanged",
    "rejected",
    "failed",
    "check_failed",
    "skipped",
    "cancelled",
]
SUCCEEDED: frozenset[State] = frozenset({"landed", "unchanged"})
UNDER_WAY: frozenset[State] = frozenset({"running", "checking"})
OPEN: frozenset[State] = frozenset({"pending", "held", *UNDER_WAY})
FAILURES: frozenset[State] = frozenset({"failed", "rejected", "check_failed"})
#: Seconds for which a run stays, with nothing to do but wait for a provider.
LONGEST_STAY = 30 * 60


class Cause(msgspec.Struct, tag=True, omit_defaults=True):
    """Why a task is in its state. The journal stores the name of the class, so no name may change."""

    detail: str = ""
    #: The log of the gate or check that failed.
    log: str | None = None

    state: ClassVar[State]
    words: ClassVar[str] = "{}"
    #: Whether another attempt could end differently; and how many such are not counted among `retries`.
    may_retry: ClassVar[bool] = False
    free_reruns: ClassVar[float] = 0
    #: Set if a person decided it.
    decision: ClassVar[Literal["approved", "rejected"] | None] = None

    @property
    def reason(self) -> str | None:
        return self.words.format(self.detail) or None


class Queued(Cause):
    state = "pending"


class WillRetry(Cause):
    state, words = "pending", "will retry: {}"


class Parked(Cause):
    state, words = "pending", "parked: {}"

    #: When a live run may take it up, if anybody knows; and whether the run stays for that.
    until: float | None = None
    is_awaited: bool = False

    def keeps_run(self, run_waits: bool) -> bool:
        """`run_waits`: it was started with --wait, so no wait that the provider names is too long."""
        return self.is_awaited or (run_waits and self.until is not None)


class ProviderDown(Parked):
    """Its child gave up on a provider that answered nobody. Its own `retries` come first."""

    may_retry = True


class WaitOver(Cause):
    state, words = "pending", "its wait for the provider is over"


class Postponed(Cause):
    """Its work is done, but changes the scope of a task that waits for a person."""

    state, words = "pending", "its work is done, and is merged once {} is decided"


class ApprovedToStart(Cause):
    state, words, decision = "pending", "approved to start", "approved"


class Steered(Cause):
    """It has a message or an answer that its last child did not get."""

    state, words = "pending", "goes on with a message"


class Retried(Cause):
    state, words = "pending", "another attempt was asked for"


class Started(Cause):
    state = "running"


class Accepted(Cause):
    state = "checking"


class Approved(Cause):
    state, words, decision = "checking", "", "approved"


class BeforeReview(Cause):
    state, words = "checking", "is checked before review"


class Provisional(Cause):
    state, words = "checking", "waits for the rest, as the base fails"


class AwaitsPerson(Cause):
    state = "held"


class Asks(Cause):
    state, words = "held", "asks: {}"


class Landed(Cause):
    state = "landed"


class NothingToLand(Cause):
    state = "unchanged"


class OutOfScope(Cause):
    state, words, may_retry = "rejected", "changed {} outside its scope", True


class Trespassed(Cause):
    """It, or a child that shared its workspace, changed what no scope can hold."""

    state, may_retry = "rejected", True


class TrespassedAndGaveUp(Trespassed):
    may_retry = False


class TurnedDown(Cause):
    state, decision = "rejected", "rejected"

    @property
    def reason(self) -> str:
        return "a reviewer rejected it" + (self.detail and f": {self.detail}")


class SentBack(TurnedDown):
    """With a comment for its next attempt."""

    free_reruns = math.inf


class SetupBroken(Cause):
    state = "failed"


class AttemptFailed(Cause):
    state, may_retry = "failed", True


class ChildFailed(AttemptFailed):
    """Only the child says so, by its exit status or its output."""


class GaveUp(Cause):
    """Another attempt would fail in the same way, as on a spent budget."""

    state = "failed"


class Conflicted(Cause):
    state, words, may_retry = "failed", "conflicts with later changes to {}", True


class MergeConflicted(Conflicted):
    """In a `merge` path or under `overlap: merge`, where tasks are meant to meet."""

    free_reruns = 10


class CheckFailed(Cause):
    state, may_retry = "check_failed", True


class BaseFails(Cause):
    state, words = "check_failed", "base already fails"


class NeedMissing(Cause):
    state, words = "skipped", "needs {}, which did not land"


class NeedDropped(NeedMissing):
    words = "needs {}, whose commit is not on the branch"


class NotStarted(Cause):
    state = "skipped"


class CutShort(Cause):
    state = "cancelled"


class Stopped(Cause):
    state, words = "cancelled", "stopped on request"


INTERRUPTED = CutShort("interrupted")
KILLED = CutShort("the supervisor was killed")

AnyCause = (
    (Queued | WillRetry | Parked | ApprovedToStart | Started | Accepted | Approved | Provisional)
    | (AwaitsPerson | Landed | NothingToLand | OutOfScope | Trespassed | TrespassedAndGaveUp)
    | (TurnedDown | SentBack | ChildFailed | Postponed | Steered | Retried | Asks | Stopped)
    | (SetupBroken | AttemptFailed | GaveUp | Conflicted | MergeConflicted | CheckFailed | BaseFails)
    | (NeedMissing | NeedDropped | NotStarted | CutShort | ProviderDown | WaitOver | BeforeReview)
)
