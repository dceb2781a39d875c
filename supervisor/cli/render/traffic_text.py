"""Model traffic in words."""

from collections.abc import Iterator

from boundary.words import abridged, count
from supervisor.cli.render.outcomes import Line
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.usage import Usage


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


_COUNTED_BY = {"gateway": "the gateway", "agent": "the agents themselves"}
_PRICED_BY = {"list": "list prices", "prices": "your prices", "agent": "the agents' own figures"}


def usage_text(used: Usage) -> str:
    limited = f"{used.rate_limited:,}" if used.rate_limited else "none"
    requests = f"{count(used.requests or 0, 'model request')}, {limited} got 429"
    tokens, cost = "tokens unknown", "cost unknown"
    if used.tokens is not None:
        tokens = ("at least " if used.tokens_partial else "") + count(used.tokens, "token")
    if used.cost_usd is not None:
        cost = f"{dollars(used.cost_usd)} (estimated{', and partial' if used.cost_partial else ''})"
    return f"{requests if used.requests else 'No request came through the gateway'}; {tokens}; {cost}."


def sources(used: Usage) -> Iterator[Line]:
    counters = " and ".join(words for name, words in _COUNTED_BY.items() if name in used.tokens_from)
    prices = " and ".join(words for name, words in _PRICED_BY.items() if name in used.cost_from)
    if counters:
        yield [(f"  Tokens as counted by {counters}{prices and f'; cost from {prices}'}.", "dim")]


def summary(snapshot: Snapshot) -> Iterator[Line]:
    """At most three lines."""
    used = snapshot.total
    if used.requests or used.tokens:
        yield [usage_text(used)]
        yield from sources(used)
    if names := [name for name, usage in snapshot.usages.items() if usage.unmetered]:
        why = (
            "the gateway was off" if snapshot.run.gateway == "off" else "no request came through the gateway"
        )
        yield [("Unmetered: ", "yellow"), f"{abridged(names, 3)} ({why}, so the cost is unknown)."]
