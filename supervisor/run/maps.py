"""What a run does for a map as a whole: its time and budget, and knowing which items are done."""

import contextlib
import hashlib
import threading
from collections import Counter
from collections.abc import Iterator, Mapping

from supervisor.config.tasks import Item, MapLimits, Task, Workload
from supervisor.config.units import format_duration
from supervisor.gateway.accounts import Budget, Stopwatch
from supervisor.git.entries import Blob
from supervisor.journal.records import SUCCEEDED, TaskRecord


class Allowance:
    """Shared by the items of one map. Its clock runs while any of them does."""

    def __init__(self, limits: MapLimits, items: int) -> None:
        self.timeout = limits.timeout_for(items)
        self.budget = Budget("map", limits.budget_for(items), ())
        self._clock = Stopwatch()
        self._held = 0.0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._clock.start()
        try:
            yield
        finally:
            self._clock.stop()

    def credit(self, held_seconds: float) -> None:
        """One child was held by the gateway. The map as a whole lost its share of that time."""
        with self._lock:
            self._held += held_seconds / max(1, self._clock.running)

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.timeout is None else self.timeout + self._held - self._clock.seconds()

    @property
    def spent(self) -> str | None:
        if self.timeout is not None and self.seconds_left <= 0:
            return f"the map timed out after {format_duration(self.timeout)}"
        return self.budget.exhausted


def allowances(workload: Workload, records: Mapping[str, TaskRecord]) -> dict[str, Allowance]:
    """Scaled by the items that are still to do."""
    items = (task.item.map for task in workload.tasks if task.item and records[task.id].state == "pending")
    return {name: Allowance(workload.maps[name], number) for name, number in Counter(items).items()}


def has_content(blob: Blob | None) -> bool:
    empty = (hashlib.sha1(b"blob 0\0", usedforsecurity=False), hashlib.sha256(b"blob 0\0"))
    return blob is not None and all(blob.id != digest.hexdigest() for digest in empty)


def failed_items(
    task: Task, workload: Workload, records: Mapping[str, TaskRecord]
) -> list[tuple[Item, str]] | None:
    """Of the maps that the task waited for, with why. None if it waited for no map."""
    waited = {*task.needs, *task.after}
    items = (
        [(other.item, records[other.id]) for other in workload.tasks if other.item and other.id in waited]
        if waited
        else []
    )
    failed = [
        (item, record.reason or record.state)
        for item, record in items
        if record.state not in {*SUCCEEDED, "checking"}
    ]
    return failed if items else None
