"""Which of a map's many events get a line."""

import time
from collections.abc import Iterator
from pathlib import Path

from supervisor.cli.render import map_text, outcomes
from supervisor.cli.render.outcomes import Line
from supervisor.journal.causes import SUCCEEDED
from supervisor.journal.records import TaskRecord
from supervisor.reports.maps import OPEN, Map, Setback

_CAUSES_TOLD = 3
#: A progress line comes after a tenth of the items, but within these bounds of the last one.
_SOONEST, _LATEST = 5.0, 60.0


class MapProgress:
    def __init__(self, found: Map, folder: Path, narrates: bool) -> None:
        self._map = found
        self._folder = folder
        self._narrates = narrates
        self._open = {item.id for item in found.items if item.state in OPEN}
        self._told: set[Setback] = set()
        self._summed_up = False
        self._last_line: float | None = None
        self._events = 0

    def changed(self, item: TaskRecord, now: float | None = None) -> Iterator[Line]:
        now = time.monotonic() if now is None else now
        self._summed_up = False
        if item.state in OPEN:
            self._open.add(item.id)
        elif item.id in self._open:
            self._open.remove(item.id)
            if not self._open:
                yield from self.summary()
                return
        if item.state == "running":
            if self._narrates and item.last and item.last.silent_since:
                yield outcomes.headline(item)
        elif item.last:
            self._events += item.state != "checking"
            if item.state not in SUCCEEDED and item.state not in ("checking", "cancelled"):
                yield from self._first_of_its_kind(item)
        if self._narrates and item.last and self._is_due(now):
            self._last_line, self._events = now, 0
            yield map_text.progress(self._map)

    def summary(self) -> Iterator[Line]:
        """Nothing, if nothing has changed since the last one."""
        if not self._summed_up:
            self._summed_up = True
            yield from map_text.account(self._map, self._folder)

    def _first_of_its_kind(self, item: TaskRecord) -> Iterator[Line]:
        """So that a mistake common to all items shows at once, while Ctrl-C still saves money."""
        if len(self._told) < _CAUSES_TOLD and (cause := self._map.cause_of(item)) not in self._told:
            self._told.add(cause)
            yield outcomes.retrying(item) if item.state == "pending" else outcomes.headline(item)

    def _is_due(self, now: float) -> bool:
        if self._last_line is None:
            return True
        quiet = now - self._last_line
        return quiet >= _LATEST or (quiet >= _SOONEST and self._events * 10 >= len(self._map.items))
