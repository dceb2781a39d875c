"""A limit on open requests, which shows only as refusals."""

import math
from collections import deque

#: How many requests must fill the last slot before one more is tried. Doubled when that fails.
_PATIENCE, _MOST_PATIENCE = 4, 32


class OpenRequestLimit:
    """An estimate of how many requests the provider lets us have open at once."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._levels: deque[int] = deque(maxlen=16)
        self._credit = 0
        self._patience = _PATIENCE
        self._trying = False

    def accepted(self, level: int) -> None:
        """Notes an accepted request. `level` is how many were open, this one included."""
        self._levels.append(level)
        if level < self.limit:
            return
        self._credit += 1
        if self._trying:
            self._patience = 1
        self._trying = self._credit >= self._patience
        if self._trying:
            self.limit, self._credit = self.limit + 1, 0

    def explains(self, others: int) -> bool:
        """Whether this limit explains a refusal, in which case it is lowered.

        A refusal with no more open than were lately accepted has some other cause.
        """
        if others < max(self._levels, default=1) and not (self._trying and others + 1 == self.limit):
            # So may the one that set the limit have had.
            self._patience, self.limit = 1, self.limit if others else math.inf
            return False
        if self._trying:
            self._patience = min(_MOST_PATIENCE, max(_PATIENCE, self._patience) * 2)
        self.limit, self._credit, self._trying = max(1, others), 0, False
        return True
