"""One attempt's tokens and cost: as the gateway saw them, and else as its agent tells them."""

from collections.abc import Mapping

from msgspec.structs import replace

from supervisor.gateway.prices import Cost, Prices
from supervisor.journal.measurements import ModelUsage, TrafficRecord

#: An agent's count may be this much above the gateway's, and still be of the same requests.
_ROUNDING = 1.1


def tally(seen: TrafficRecord, told: Mapping[str, ModelUsage], prices: Prices) -> TrafficRecord:
    unpriced = seen.unpriced_tokens
    told = {model: used for model, used in told.items() if used.tokens.total}
    told_tokens = sum(used.tokens.total for used in told.values())
    lacks_tokens = told_tokens > (seen.tokens or 0) * (1 if seen.unmetered else _ROUNDING)
    has_cost = bool(told) and all(used.cost_usd is not None for used in told.values())
    # A sum below what the gateway could price is of only a part of the requests.
    has_cost &= sum(used.cost_usd or 0.0 for used in told.values()) >= (seen.cost_usd or 0.0)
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
    assumed = sum(prices.assumed(*each) for each in unpriced.items())
    return replace(seen, assumed_usd=assumed, unpriced_tokens=dict(unpriced))


def repriced(traffic: TrafficRecord, prices: Prices) -> TrafficRecord:
    """An earlier attempt's traffic, if the user has since given the prices that it lacked."""
    costs = {model: prices.own(model, tokens) for model, tokens in traffic.unpriced_tokens.items()}
    if not any(costs.values()):
        return traffic
    known = sum(cost.usd for cost in costs.values() if cost)
    assumed = sum(prices.assumed(*each) for each in traffic.unpriced_tokens.items() if not costs[each[0]])
    return replace(traffic, cost_usd=(traffic.cost_usd or 0.0) + known, assumed_usd=assumed)


def _cost(model: str, used: ModelUsage, prices: Prices) -> Cost | None:
    if used.cost_usd is None:
        return prices.cost(model, used.tokens)
    prices.learn(model, used.tokens, used.cost_usd)
    return prices.own(model, used.tokens) or Cost(used.cost_usd, "agent")
