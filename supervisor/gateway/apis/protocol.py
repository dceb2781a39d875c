"""What the gateway needs to know about a model API."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec

from supervisor.journal.measurements import TokenCounts


class Call(NamedTuple):
    """A request that makes a model work."""

    model: str | None
    streams: bool
    #: The body, changed to ask for usage that the child did not ask for.
    metered_body: bytes | None = None
    #: It asks for a faster service, with limits of its own. When refused, its sender takes the usual one.
    may_step_down: bool = False


@dataclass
class ModelAnswer:
    """What a reply has shown so far."""

    model: str | None = None
    usage: TokenCounts = TokenCounts()  # noqa: RUF009 (immutable)
    complete: bool = False
    #: The error object, if one came inside a 200.
    error: Any = None


class Complaint(NamedTuple):
    """A provider's error. Its words may echo a credential or a body."""

    labels: tuple[Any, ...]
    #: The status that it stands for, when it comes inside a 200.
    status: int
    spend_cap: bool = False
    bad_key: bool = False
    retry_after: float | None = None


class ModelApi(Protocol):
    def call(self, path: str, body: bytes) -> Call | None:
        """What a POST asks for; None if no model works on it."""

    def read(self, message: Any, answer: ModelAnswer) -> None:
        """Adds to `answer` what a whole reply, or one event of a stream, shows."""

    def complaint(self, error: Any) -> Complaint: ...


class _Head(msgspec.Struct):
    model: Any = None
    stream: Any = None
    speed: Any = None


def plain_call(body: bytes) -> Call:
    """The call in a body that names its model. The rest of the body is skipped, not built."""
    try:
        head = msgspec.json.decode(body, type=_Head)
    except (ValueError, RecursionError):
        return Call(None, False)
    return Call(text(head.model) or None, head.stream is True, may_step_down=head.speed == "fast")


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count(value: Any, *keys: str) -> int | None:
    found = dig(value, *keys)
    return found if type(found) is int and 0 <= found < 2**40 else None


def text(value: Any, *keys: str) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def items(value: Any, *keys: str) -> list[Any]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []
