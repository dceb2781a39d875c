"""Time and money that several attempts have between them."""

import contextlib
import threading
from collections.abc import Iterator

from supervisor.config.spec import BudgetSpec
from supervisor.config.units import format_duration
from supervisor.gateway.accounts import Budget, Stopwatch


class Allowance:
    """Its clock runs while any of their children does."""

    def __init__(self, holder: str, timeout: float | None, budget: BudgetSpec) -> None:
        self._holder, self._timeout = holder, timeout
        self.budget = Budget(holder, budget, ())
        self._clock = Stopwatch()
        self._excused = 0.0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._clock.start()
        try:
            yield
        finally:
            self._clock.stop()

    def credit(self, seconds: float) -> None:
        """One child was held up by us. All of them together lost its share of that time."""
        with self._lock:
            self._excused += seconds / max(1, self._clock.running)

    @property
    def seconds_left(self) -> float:
        return (
            float("inf") if self._timeout is None else self._timeout + self._excused - self._clock.seconds()
        )

    @property
    def spent(self) -> str | None:
        if self._timeout is not None and self.seconds_left <= 0:
            return f"the {self._holder} timed out after {format_duration(self._timeout)}"
        return self.budget.exhausted
