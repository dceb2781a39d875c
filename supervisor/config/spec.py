"""The keys of `tasks.yaml`, as written."""

from typing import Literal

import msgspec

from boundary.patterns import Pattern
from supervisor.config.units import Dollars, Duration, Tokens

GatewayMode = Literal["pace", "record", "off"]
Again = Literal["continue", "fresh"]
Overlap = Literal["wait", "merge"]


class BudgetSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A limit in dollars, in tokens or in both. Whichever is reached first counts."""

    usd: Dollars | None = None
    tokens: Tokens | None = None


class PriceSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens. What the cache gives or takes costs as input does, unless it is named."""

    input: Dollars = Dollars(0)
    output: Dollars = Dollars(0)
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ScaledTime(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A timeout for a whole map: so much per item, between two bounds."""

    per_item: Duration | None = None
    min: Duration | None = None
    max: Duration | None = None


class ScaledDollars(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    per_item: Dollars | None = None
    min: Dollars | None = None
    max: Dollars | None = None


class ScaledTokens(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    per_item: Tokens | None = None
    min: Tokens | None = None
    max: Tokens | None = None


Scaled = ScaledTime | ScaledDollars | ScaledTokens


class TaskBudget(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    usd: Dollars | ScaledDollars | None = None
    tokens: Tokens | ScaledTokens | None = None


class PoolSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    size: int = 1
    max_size: int | None = None
    priority: int = 0
    queue_timeout: Duration | None = None
    stagger: Duration | None = None


class ReviewSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    max_waiting: int | None = None
    spacing: Duration | None = None
    deletions: bool = False
    notify: str | None = None


class NotifySpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Shell commands, each run at its event with the details in its environment."""

    held: str | None = None
    failed: str | None = None
    landed: str | None = None
    done: str | None = None


class ClusterSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What workers get besides the commits, and how long one may be silent before it counts as lost."""

    files: tuple[Pattern, ...] = ()
    variables: tuple[str, ...] = ()
    patience: Duration | None = None


class AgentSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    preset: str | None = None
    model: str | None = None
    tools: tuple[str, ...] | None = None
    command: tuple[str, ...] = ()
    acp: tuple[str, ...] = ()

    @property
    def reads_prompts(self) -> bool:
        """Whether it is sure to act on what its prompt says of earlier work. A mere program may not."""
        return bool(self.preset or self.acp)


class Defaults(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    agent: str | None = None
    owner: tuple[str, ...] = ()
    paths: tuple[Pattern, ...] = ()
    allow: tuple[Pattern, ...] = ()
    overlap: Overlap | None = None
    timeout: Duration | None = None
    retries: int = 0
    again: Again | None = None
    budget: BudgetSpec | None = None
    protect: tuple[Pattern, ...] = ()
    pool: str | None = None
    gates: tuple[str, ...] = ()
    review: bool = False


class TaskSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str = ""
    owner: tuple[str, ...] = ()
    paths: tuple[Pattern, ...] = ()
    allow: tuple[Pattern, ...] = ()
    exclusive: bool = False
    overlap: Overlap | None = None
    protect: tuple[Pattern, ...] = ()
    prompt: str = ""
    agent: str | None = None
    run: str | None = None
    command: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    timeout: Duration | ScaledTime | None = None
    retries: int | None = None
    again: Again | None = None
    budget: TaskBudget | None = None
    pool: str | None = None
    map: tuple[Pattern, ...] = ()
    output: str | None = None
    gates: tuple[str, ...] = ()
    review: bool | None = None
    irreversible: bool = False
    message: str | None = None


class TasksSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    jobs: int | Literal["auto"] = "auto"
    overlap: Overlap = "wait"
    dependencies: Literal["wait", "ignore"] = "wait"
    gateway: GatewayMode = "pace"
    workers: str | None = None
    cluster: ClusterSpec = ClusterSpec()
    budget: BudgetSpec | None = None
    prices: dict[str, PriceSpec] = {}
    defaults: Defaults = Defaults()
    agents: dict[str, AgentSpec] = {}
    pools: dict[str, PoolSpec] = {}
    review: ReviewSpec = ReviewSpec()
    notify: NotifySpec = NotifySpec()
    tasks: tuple[TaskSpec, ...] = ()
