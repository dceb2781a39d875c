"""How often each check ran, and how long landing waited for it. Pure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from supervisor.journal.records import CheckRecord


class CheckUse(NamedTuple):
    name: str
    runs: int
    failed: int
    #: Stopped without a verdict. These count in the times, and not in `runs`.
    abandoned: int
    seconds: float
    #: While it ran and a landing waited for it. Checks run side by side, so these overlap.
    waited_seconds: float

    def document(self) -> dict[str, object]:
        return {key: round(it, 3) if isinstance(it, float) else it for key, it in self._asdict().items()}


def uses(records: Sequence[CheckRecord]) -> list[CheckUse]:
    """The one that was waited for longest is first."""
    by_name: dict[str, list[CheckRecord]] = {}
    for record in records:
        by_name.setdefault(record.name, []).append(record)
    found = [
        CheckUse(
            name,
            sum(not run.is_abandoned for run in runs),
            sum(run.failure is not None for run in runs),
            sum(run.is_abandoned for run in runs),
            sum(run.ended - run.started for run in runs),
            _covered((max(run.awaited, run.started), run.ended) for run in runs if run.awaited),
        )
        for name, runs in by_name.items()
    ]
    return sorted(found, key=lambda use: (-use.waited_seconds, use.name))


def waited_seconds(records: Sequence[CheckRecord]) -> float | None:
    """How long landing waited for any check, or for room to run one. None if no wait is on record."""
    spans = [(record.awaited, record.ended) for record in records if record.awaited]
    return _covered(spans) if spans else None


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
