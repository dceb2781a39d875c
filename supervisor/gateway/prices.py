"""Estimated costs, from the list prices that genai-prices ships. Nothing is fetched."""

from supervisor.journal.measurements import RequestRecord

_PROVIDERS = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


def estimate(request: RequestRecord) -> float | None:
    """A request's cost in dollars, or None for a model with no known price.

    The first call is slow: it loads the prices.
    """
    if not request.model:
        return None
    import genai_prices

    read, written = request.cache_read_tokens or 0, request.cache_write_tokens or 0
    usage = genai_prices.Usage(
        input_tokens=(request.input_tokens or 0) + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=request.output_tokens or 0,
    )
    # Routers put a vendor before the name, and one vendor's API often serves another's model.
    name = request.model.rpartition("/")[2]
    for provider in (_PROVIDERS[request.api], None):
        try:
            return float(genai_prices.calc_price(usage, name, provider_id=provider).total_price)
        except (LookupError, ValueError):
            continue
    return None
