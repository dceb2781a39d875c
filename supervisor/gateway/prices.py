"""What tokens cost: by the user's prices, or else by those that genai-prices ships. Nothing is fetched."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from supervisor.config.spec import PriceSpec
from supervisor.config.units import Dollars
from supervisor.journal.measurements import CostSource, TokenCounts

_PROVIDERS = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}
#: What a budget is charged for a preset's model that has no price: more than the presets' usual models cost.
STAND_IN = PriceSpec(Dollars(10), Dollars(50), Dollars(1), Dollars(12.5))
STAND_IN_WORDS = f"${STAND_IN.input:g} in and ${STAND_IN.output:g} out for a million tokens"


class Cost(NamedTuple):
    usd: float
    source: CostSource


class Prices:
    def __init__(self, own: Mapping[str, PriceSpec] | None = None) -> None:
        self._own = own or {}
        #: By model: what its agent said that it cost, over what it would at the stand-in price.
        self._shares: dict[str, float] = {}

    def own(self, model: str, tokens: TokenCounts) -> Cost | None:
        """By the entry that has its very name, or else by the longest pattern that matches it."""
        names = model, _bare(model)
        matching = (key for key in self._own if any(key == it or fnmatchcase(it, key) for it in names))
        key = max(matching, key=lambda key: (key in names, len(key)), default=None)
        return None if key is None else Cost(_at(self._own[key], tokens), "prices")

    def cost(self, model: str, tokens: TokenCounts, api: str | None = None) -> Cost | None:
        """None for a model with no known price. The first look at the list is slow."""
        return self.own(model, tokens) or _listed(model, tokens, api)

    def assumed(self, model: str, tokens: TokenCounts) -> float:
        return _at(STAND_IN, tokens) * self._shares.get(_bare(model), 1.0)

    def learn(self, model: str, tokens: TokenCounts, usd: float) -> None:
        if tokens.total:
            self._shares[_bare(model)] = usd / _at(STAND_IN, tokens)


def _bare(model: str) -> str:
    """Routers put a vendor before the name, and Claude Code the size of the context after it."""
    return model.rpartition("/")[2].partition("[")[0]


def _at(price: PriceSpec, tokens: TokenCounts) -> float:
    rates = price.input, price.cache_read, price.cache_write, price.output
    pairs = zip(tokens, rates, strict=True)
    return sum((count or 0) * (price.input if rate is None else rate) for count, rate in pairs) / 1e6


def _listed(model: str, tokens: TokenCounts, api: str | None) -> Cost | None:
    if not model:
        return None
    import genai_prices

    fresh, read, written, output = (count or 0 for count in tokens)
    usage = genai_prices.Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output,
    )
    for provider in dict.fromkeys((_PROVIDERS.get(api or ""), None)):  # one vendor's API may serve another's
        try:
            return Cost(
                float(genai_prices.calc_price(usage, _bare(model), provider_id=provider).total_price), "list"
            )
        except (LookupError, ValueError):
            continue
    return None
