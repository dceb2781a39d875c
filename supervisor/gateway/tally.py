"""One attempt's tokens and cost: as the gateway saw them, and else as its agent tells them."""

from collections.abc import Mapping

from msgspec.structs import replace

from supervisor.gateway.prices import Cost, Prices
from supervisor.journal.measurements import ModelUsage, TokenCounts, TrafficRecord


def tally(
    seen: TrafficRecord, unpriced: Mapping[str, TokenCounts], told: Mapping[str, ModelUsage], prices: Prices
) -> TrafficRecord:
    """`unpriced` are the tokens that the gateway saw and could not price, by model."""
    told = {model: used for model, used in told.items() if used.tokens.total}
    told_tokens = sum(used.tokens.total for used in told.values())
    lacks_tokens = (seen.tokens is None or seen.unmetered) and told_tokens > (seen.tokens or 0)
    has_cost = bool(told) and all(used.cost_usd is not None for used in told.values())
    if lacks_tokens or (unpriced and has_cost):
        costs = {model: _cost(model, used, prices) for model, used in told.items()}
        known = [cost for cost in costs.values() if cost]
        unpriced = {model: told[model].tokens for model, cost in costs.items() if not cost}
        seen = replace(
            seen,
            cost_usd=sum(cost.usd for cost in known) if known else None,
            cost_from=tuple(sorted({cost.source for cost in known})),
            unpriced=len(unpriced),
        )
    if lacks_tokens:
        seen = replace(seen, tokens=told_tokens, tokens_from="agent", unmetered=0)
    return replace(seen, assumed_usd=sum(prices.assumed(*each) for each in unpriced.items()))


def _cost(model: str, used: ModelUsage, prices: Prices) -> Cost | None:
    if used.cost_usd is None:
        return prices.cost(model, used.tokens)
    prices.learn(model, used.tokens, used.cost_usd)
    return prices.own(model, used.tokens) or Cost(used.cost_usd, "agent")
