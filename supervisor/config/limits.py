"""Checking the task file's timeouts, budgets, prices and pools."""

from boundary.schema import Document
from supervisor.config.spec import (
    BudgetSpec,
    PoolSpec,
    Scaled,
    ScaledDollars,
    ScaledTime,
    ScaledTokens,
    TaskBudget,
    TaskSpec,
)
from supervisor.config.tasks import MapLimits
from supervisor.config.units import Dollars, Tokens

Keys = tuple[str | int, ...]


def check_limits(
    document: Document, at: Keys, timeout: float | ScaledTime | None, budget: BudgetSpec | TaskBudget | None
) -> None:
    _check(document, (*at, "timeout"), timeout)
    if budget:
        if not document.has(*at, "budget"):
            document.complain((*at, "budget"), "this budget is empty", "write {usd: 5} or {tokens: 200k}")
        _check(document, (*at, "budget", "usd"), budget.usd)
        _check(document, (*at, "budget", "tokens"), budget.tokens)


def _check(document: Document, at: Keys, limit: float | Scaled | None) -> None:
    if not isinstance(limit, Scaled):
        if limit == 0:
            document.complain(at, f"'{at[-1]}' cannot be 0", "leave it out for no limit")
    elif not document.has(*at[:2], "map"):
        document.complain(at, f"only a map's '{at[-1]}' can scale with its items", "write a single value")
    elif 0 in (limit.per_item, limit.max) or not (document.has(*at, "per_item") or document.has(*at, "max")):
        document.complain(at, f"'{at[-1]}' needs a 'per_item' or a 'max' above 0", "give it one")
    elif limit.min and limit.max and limit.min > limit.max:
        document.complain(at, "'min' is above 'max'", "swap them")


def own_budget(budget: TaskBudget) -> BudgetSpec | None:
    """The part of a budget that does not scale with a map's size, and so is each item's own."""
    usd = budget.usd if isinstance(budget.usd, Dollars) else None
    tokens = budget.tokens if isinstance(budget.tokens, Tokens) else None
    return BudgetSpec(usd, tokens) if usd or tokens else None


def map_limits(spec: TaskSpec) -> MapLimits:
    budget = spec.budget or TaskBudget()
    return MapLimits(
        spec.timeout if isinstance(spec.timeout, ScaledTime) else None,
        budget.usd if isinstance(budget.usd, ScaledDollars) else None,
        budget.tokens if isinstance(budget.tokens, ScaledTokens) else None,
    )


def check_pool(document: Document, name: str, pool: PoolSpec) -> None:
    most = pool.size if pool.max_size is None else pool.max_size
    if most < pool.size:
        document.complain(
            ("pools", name, "max_size"), "'max_size' is below 'size'", "raise it, or leave it out"
        )
    elif not most:
        document.complain(("pools", name), f"pool '{name}' has no slot", "give it a 'size' or a 'max_size'")


def check_price(document: Document, model: str) -> None:
    if not all(document.has("prices", model, key) for key in ("input", "output")):
        hint = "write {input: 3, output: 15}, in dollars for a million tokens"
        document.complain(("prices", model), f"the price of '{model}' needs 'input' and 'output'", hint)
