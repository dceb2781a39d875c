"""A map's items taken together: how far they are, and why some did not land. Pure."""

import heapq
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from supervisor.journal.causes import SUCCEEDED, UNDER_WAY, State
from supervisor.journal.records import TaskRecord
from supervisor.reports.usage import covered

OPEN: frozenset[State] = UNDER_WAY | {"pending"}
#: The estimate follows this many of the latest children, since the pace changes with `jobs: auto`.
_RECENT = 100
#: With no child for this long, the map waits for something else, and its pace says nothing.
_IDLE = 5.0
#: Characters that all names may share within a word, such as an extension, and still show.
_SHARED = 8


class Setback(NamedTuple):
    state: State
    reason: str


@dataclass
class Map:
    id: str
    items: list[TaskRecord] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return any(item.state in OPEN for item in self.items)

    def name_of(self, item: TaskRecord) -> str:
        return item.id.removeprefix(f"{self.id}/")

    def short_names(self) -> dict[str, str]:
        """By id: each item's name, less the long beginning and end that all of them share."""
        names = list(map(self.name_of, self.items))
        start = _shared_start(names) if len(names) > 1 else os.path.dirname(names[0]) + "/"
        folder = start[: start.rfind("/") + 1]
        if len(start) - len(folder) > _SHARED:
            folder = re.sub(rf"[^\W_]{{1,{_SHARED}}}\Z", "", start)
        names = [name.removeprefix(folder) for name in names]
        end = len(_shared_start([name[::-1] for name in names])) if len(names) > 1 else 0
        return {
            item.id: ("…" if len(folder) > 1 else "") + (f"{name[:-end]}…" if end > _SHARED else name)
            for item, name in zip(self.items, names, strict=True)
        }

    def cause_of(self, item: TaskRecord) -> Setback:
        """With placeholders for the item's own paths, so that like reasons are equal."""
        paths = {path.text: "{output}" for path in item.scope.load().paths} | {self.name_of(item): "{item}"}
        reason = f" {item.reason or ''} "
        for path in sorted(paths, key=len, reverse=True):
            for before, after in ("  ", " :", " ,", " ;", "''"):
                reason = reason.replace(before + path + after, before + paths[path] + after)
        return Setback(item.state, reason.strip())

    def setbacks(self) -> list[tuple[Setback, list[TaskRecord]]]:
        """The items that did not land, or wait for a stated reason. The largest group comes first."""
        groups = defaultdict(list)
        for item in self.items:
            if item.state not in SUCCEEDED | UNDER_WAY and (item.state != "pending" or item.reason):
                groups[self.cause_of(item)].append(item)
        return sorted(groups.items(), key=lambda group: -len(group[1]))

    def seconds_left(self, now: float) -> float | None:
        """Until the last child ends. None until one has ended, and while the map gets no turn."""
        ended, running, pending = [], [], 0
        for item in self.items:
            last = item.last
            pending += item.state == "pending"
            if last and last.admitted is not None:
                if last.ended is not None:
                    ended.append((last.admitted, last.ended))
                elif item.state == "running":
                    running.append((last.admitted, now))
        ended = heapq.nlargest(_RECENT, ended, key=lambda span: span[1])
        if not ended or not (running or (pending and now - ended[0][1] < _IDLE)):
            return None
        each = sum(end - start for start, end in ended) / len(ended)
        spans = [*ended, *running]
        if not (wall := covered(spans)):
            return None
        at_once = sum(end - start for start, end in spans) / wall
        rests = [max(0.0, each - (now - start)) for start, _ in running]
        return max((pending * each + sum(rests)) / at_once, each if pending else max(rests))

    def document(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "items": len(self.items),
            "states": dict(Counter(item.state for item in self.items)),
            "already_done": sum(map(was_done, self.items)),
        }


def _shared_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    return first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]


def was_done(task: TaskRecord) -> bool:
    """An item whose output was there, so that it needed no child."""
    return task.map is not None and task.state == "unchanged" and not task.attempts


def maps_of(tasks: Iterable[TaskRecord]) -> dict[str, Map]:
    maps: dict[str, Map] = {}
    for task in tasks:
        if task.map is not None:
            maps.setdefault(task.map, Map(task.map)).items.append(task)
    return maps


def folded(tasks: list[TaskRecord]) -> list[TaskRecord | Map]:
    """Each map in the place of its first item. A lone item is shown as any task is."""
    maps = {name: found for name, found in maps_of(tasks).items() if len(found.items) > 1}
    entries = ((task, maps.get(task.map or "")) for task in tasks)
    return [found or task for task, found in entries if not found or found.items[0] is task]
