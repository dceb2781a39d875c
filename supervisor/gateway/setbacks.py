"""The errors that a child has been handed, and what they mean for its task should it not get past them."""

import time
from typing import NamedTuple


class Setback(NamedTuple):
    """A provider that cannot serve a child for now."""

    reason: str
    #: When it said to come back, if it did.
    until: float | None
    #: A cap or a named wait, which any task like this one would meet too. Otherwise the provider is down.
    is_declared: bool
    #: When the child first met it.
    since: float


class Setbacks:
    """One child's, by model."""

    def __init__(self) -> None:
        #: That of its latest request that made a model work.
        self.latest: Setback | None = None
        self._failing_since: dict[str | None, float] = {}
        self._largest: dict[str | None, int] = {}

    def is_side_matter(self, size: int) -> bool:
        """Whether a model that still answers has had a larger request, and so does the main work."""
        return any(size < it for model, it in self._largest.items() if not self.is_failing(model))

    def is_failing(self, model: str | None) -> bool:
        """Whether the child knows. What it asks of that model is then its own retry, and is not held."""
        return model in self._failing_since

    def failed(self, model: str | None) -> float:
        """Returns since when."""
        self.latest = None
        return self._failing_since.setdefault(model, time.time())

    def answered(self, model: str | None, size: int) -> None:
        self._largest[model] = max(size, self._largest.get(model, 0))
        self.latest = None
        self._failing_since.pop(model, None)
