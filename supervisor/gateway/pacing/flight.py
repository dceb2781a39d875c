"""What the pacer remembers of a child's request, and of each try at it."""

from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Request:
    lane: Hashable
    #: Its size, roughly.
    tokens: int
    refusals: int = 0
    first_refused: float = 0.0
    #: Whether the provider named a wait when it last refused it.
    was_told_to_wait: bool = False
    #: How often a new request was accepted just after this one was refused.
    overtaken: int = 0
    #: When it may go again by its own back-off; and by the provider's order, which nothing cuts short.
    rests_until: float = 0.0
    ordered_until: float = 0.0

    @property
    def is_suspect(self) -> bool:
        """Whether the fault may be its own."""
        return self.refusals > 1

    @property
    def is_long_refused(self) -> bool:
        """Whether it was refused too often for chance to be likely, or again after the wait it was told."""
        return self.refusals > (1 if self.was_told_to_wait else 4)


@dataclass(eq=False)
class Flight:
    request: Request
    number: int
    sent: float
    #: How many others were open when it left.
    beside: int
    refused: bool = False
    #: Whether its refusal was taken for a limit, and not for chance or its own fault.
    met_limit: bool = False
    #: Those that were refused just before it left, or were still told to wait. It may overtake them.
    follows: list[Request] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return self.request.tokens
