"""Whose request goes next."""

from collections import deque
from collections.abc import Hashable, KeysView
from typing import Generic, TypeVar

T = TypeVar("T")


class Turns(Generic[T]):
    """A queue in which lanes take turns, so that one with many requests cannot starve the rest."""

    def __init__(self) -> None:
        self._lanes: dict[Hashable, deque[T]] = {}

    @property
    def lanes(self) -> KeysView[Hashable]:
        return self._lanes.keys()

    def add(self, lane: Hashable, item: T, retry: bool = False) -> None:
        """Queues a lane's request. A retry has waited its turn already, so it goes first."""
        items = self._lanes.setdefault(lane, deque())
        if retry:
            items.appendleft(item)
            self._lanes = {lane: items} | self._lanes
        else:
            items.append(item)

    def first(self) -> T:
        return next(iter(self._lanes.values()))[0]

    def take(self) -> T:
        lane = next(iter(self._lanes))
        items = self._lanes.pop(lane)
        item = items.popleft()
        if items:
            self._lanes[lane] = items
        return item

    def drop(self, lane: Hashable, item: T) -> None:
        if item in (items := self._lanes.get(lane, deque())):
            items.remove(item)
            if not items:
                del self._lanes[lane]
