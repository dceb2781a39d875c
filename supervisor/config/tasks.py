"""Tasks as the run sees them: checked, and with their defaults filled in."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import msgspec

from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.config.spec import (
    AgentSpec,
    BudgetSpec,
    ClusterSpec,
    GatewayMode,
    NotifySpec,
    Overlap,
    PoolSpec,
    PriceSpec,
    ReviewSpec,
    Scaled,
    ScaledDollars,
    ScaledTime,
    ScaledTokens,
)
from supervisor.config.units import Dollars, Tokens

_NOTHING = Scope()


class Item(NamedTuple):
    map: str
    path: str
    #: The item's own path if it is edited in place.
    output: str


@dataclass(frozen=True)
class Task:
    id: str
    scope: Scope
    prompt: str = ""
    #: Exactly one of `agent` and `run` is set.
    agent: AgentSpec | None = None
    run: str | None = None
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    timeout: float | None = None
    retries: int = 0
    budget: BudgetSpec | None = None
    pool: str | None = None
    gates: tuple[str, ...] = ()
    review: bool = False
    irreversible: bool = False
    #: Its own key, which wins over that of the run.
    overlap: Overlap | None = None
    #: Whether it lands on a branch of its own, and so meets no other task.
    has_own_branch: bool = False
    #: `overlap: merge`: it holds no scope, and its result is merged with whatever landed meanwhile.
    merges: bool = False
    #: `again: continue`: a further attempt starts from the earlier one's work.
    continues: bool = False
    #: `again: fresh` was written, and so holds even after a message.
    starts_afresh: bool = False
    #: That of its file, which goes with it into any run.
    notify: NotifySpec | None = None
    #: That of its commit, if the user gave one.
    message: str | None = None
    item: Item | None = None
    #: Added to the environment of its commands.
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def held_scope(self) -> Scope:
        """What other tasks must keep off while it is at work."""
        return _NOTHING if self.merges or self.has_own_branch else self.scope

    def under(self, overlap: Overlap) -> "Task":
        """This task in a run with that `overlap`."""
        merges = (self.overlap or overlap) == "merge" and not (self.scope.exclusive or self.irreversible)
        return self if merges == self.merges else replace(self, merges=merges)

    def allowing(self, patterns: Iterable[str]) -> "Task":
        """This task, with these paths in its scope too."""
        allow = tuple(dict.fromkeys((*self.scope.allow, *map(Pattern.parse, patterns))))
        return self if allow == self.scope.allow else replace(self, scope=replace(self.scope, allow=allow))

    @property
    def title(self) -> str:
        if self.item and not self.prompt:
            return f"write {self.item.output}"
        text = self.prompt or self.run or " ".join(self.agent.command if self.agent else ())
        return text.strip().partition("\n")[0]


class NewTask(msgspec.Struct):
    """A task as `supervise add` was given it."""

    prompt: str = ""
    id: str | None = None
    #: Owners and paths, with commas between them.
    scope: str = "."
    allow: list[str] = []
    agent: str | None = None
    run: str | None = None
    needs: list[str] = []
    review: bool = False
    overlap: Overlap | None = None


class MapLimits(msgspec.Struct, frozen=True):
    timeout: ScaledTime | None = None
    usd: ScaledDollars | None = None
    tokens: ScaledTokens | None = None

    def timeout_for(self, items: int) -> float | None:
        return _scale(self.timeout, items) if self.timeout else None

    def budget_for(self, items: int) -> BudgetSpec:
        usd = Dollars(_scale(self.usd, items)) if self.usd else None
        return BudgetSpec(usd, Tokens(_scale(self.tokens, items)) if self.tokens else None)


def _scale(limit: Scaled, items: int) -> float:
    most = limit.max or float("inf")
    return min(most, max(limit.min or 0, (limit.per_item or most) * items))


@dataclass(frozen=True)
class Workload:
    #: A map is here as its items, and so it is in `needs` and `after`.
    tasks: tuple[Task, ...]
    jobs: int | Literal["auto"] = "auto"
    warnings: tuple[str, ...] = ()
    gateway: GatewayMode = "pace"
    budget: BudgetSpec | None = None
    prices: dict[str, PriceSpec] = field(default_factory=dict)
    maps: dict[str, MapLimits] = field(default_factory=dict)
    pools: dict[str, PoolSpec] = field(default_factory=dict)
    dependencies: Literal["wait", "ignore"] = "wait"
    review: ReviewSpec = field(default_factory=ReviewSpec)
    notify: NotifySpec = field(default_factory=NotifySpec)
    #: The address of a Dask scheduler.
    workers: str | None = None
    cluster: ClusterSpec = field(default_factory=ClusterSpec)
    #: Whether to stay when only a person can unblock the run.
    waits: bool = False

    @property
    def has_budget(self) -> bool:
        scaled = any(limits.usd or limits.tokens for limits in self.maps.values())
        return bool(self.budget or scaled or any(task.budget for task in self.tasks))
