"""What the journal holds of model traffic and of the machine."""

from typing import Literal, NamedTuple

import msgspec

#: Who counted the tokens; and who priced them: the task file, genai-prices' list, or the agent itself.
TokenSource = Literal["gateway", "agent"]
CostSource = Literal["prices", "list", "agent"]


class TokenCounts(NamedTuple):
    """Tokens by kind. None where nobody said."""

    fresh: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None

    @property
    def total(self) -> int:
        return sum(filter(None, self))

    def plus(self, other: "TokenCounts", times: int = 1) -> "TokenCounts":
        return TokenCounts(*(max(0, (a or 0) + (b or 0) * times) for a, b in zip(self, other, strict=True)))


class ModelUsage(NamedTuple):
    """What an agent itself says that it has used of one model."""

    tokens: TokenCounts = TokenCounts()
    cost_usd: float | None = None


class RequestRecord(msgspec.Struct):
    """One try at the provider. It holds no credential and no body."""

    task: str
    attempt: int
    #: When it went upstream, after `waited` seconds in the gateway.
    time: float
    waited: float
    duration: float
    #: None if no answer came.
    status: int | None
    api: str
    model: str | None = None
    request_bytes: int = 0
    response_bytes: int = 0
    #: Fresh input, apart from what the cache gave or took. None where the provider did not say.
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    #: Set for any failure, also one inside a 200.
    error: str | None = None
    cost_from: CostSource = "list"

    @property
    def tokens(self) -> TokenCounts:
        return TokenCounts(
            self.input_tokens, self.cache_read_tokens, self.cache_write_tokens, self.output_tokens
        )


class TrafficRecord(msgspec.Struct):
    """The sum of one attempt's requests, completed by what its agent said of itself."""

    requests: int = 0
    rate_limited: int = 0
    #: Of the requests whose usage and price are known; None if there are none such.
    tokens: int | None = None
    cost_usd: float | None = None
    #: How many answered requests those two leave out.
    unmetered: int = 0
    unpriced: int = 0
    #: Wall time with a request upstream; and with one held by the gateway.
    request_seconds: float = 0.0
    held_seconds: float = 0.0
    #: Why the last request failed, if it did, and whether trying again cannot help.
    failure: str | None = None
    hopeless: bool = False
    tokens_from: TokenSource = "gateway"
    cost_from: tuple[CostSource, ...] = ("list",)
    #: By model, the tokens that have no price; and what budgets were charged for them, which is no cost.
    unpriced_tokens: dict[str, TokenCounts] = {}
    assumed_usd: float = 0.0


class LoadRecord(msgspec.Struct):
    """A sample of the supervisor's whole process tree, and of the machine."""

    time: float
    children: int
    processes: int
    rss_bytes: int
    #: Cores in use since the last sample, by the tree and by everything, of `cores`.
    own_cpu: float
    all_cpu: float
    cores: int
    available_bytes: int


class JobsRecord(msgspec.Struct):
    """A decision of `jobs: auto`."""

    time: float
    jobs: int
    why: str
