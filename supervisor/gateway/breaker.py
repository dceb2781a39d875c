"""Telling a provider that is down from one that is flaky."""

import time

#: At 15% random errors, one request in four million fails this often in a row.
TRIES = 8
OPEN_SECONDS = 30.0


class Breaker:
    """A circuit breaker, which opens when one request fails TRIES times while nothing else succeeds.

    Failures are not summed over requests: they come back sooner than answers do,
    so a burst of requests to a flaky provider begins with a row of them.
    """

    def __init__(self) -> None:
        self._streaks: dict[object, int] = {}
        self._reason = ""
        self._until = 0.0

    @property
    def open(self) -> str | None:
        return self._reason if time.monotonic() < self._until else None

    def succeeded(self) -> None:
        self._streaks.clear()
        self._until = 0.0

    def failed(self, request: object, reason: str) -> None:
        self._streaks[request] = self._streaks.get(request, 0) + 1
        if self._streaks[request] >= TRIES:
            self._reason = f"the provider keeps failing: {reason}"
            self._until = time.monotonic() + OPEN_SECONDS

    def forget(self, request: object) -> None:
        self._streaks.pop(request, None)
