"""The tasks that have yet to start, and how `needs` and `after` hold them back.

A set of tasks is a bit mask, in order of arrival, so that one step can pass over thousands.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from supervisor.config.tasks import Task


@dataclass(eq=False)
class _Group:
    """Tasks with the same `needs` and `after`. A map after a map is one group, not items times items."""

    listed: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    #: The key that lists each awaited task.
    keys: dict[str, str] = field(default_factory=dict)
    unmet: dict[str, None] = field(default_factory=dict)
    members: int = 0


class Backlog:
    def __init__(self) -> None:
        self._names: list[str] = []
        self.position: dict[str, int] = {}
        self.pending = self._unready = self._aside = 0
        #: The tasks that another lists.
        self.awaited = 0
        self._unsettled: set[str] = set()
        self._group: dict[str, _Group] = {}
        self._last_group = _Group()
        self._waiters: defaultdict[str, list[_Group]] = defaultdict(list)
        self._behind: dict[str | _Group, int] | None = None
        self._stalled: int | None = None

    def bit(self, name: str) -> int:
        return 1 << self.position[name] if name in self.position else 0

    def names(self, tasks: int) -> Iterator[str]:
        while tasks:
            yield self._names[(tasks & -tasks).bit_length() - 1]
            tasks &= tasks - 1

    @property
    def ready(self) -> int:
        return self.pending & ~(self._unready | self._aside)

    def enter(self, task: Task) -> None:
        """Gives the task the last position. It is not pending yet."""
        self.position[task.id] = len(self._names)
        self._names.append(task.id)
        if self._last_group.listed != (task.needs, task.after):
            keys = dict.fromkeys(task.needs, "needs")
            keys |= {name: "after" for name in task.after if name not in keys}
            unmet = dict.fromkeys(filter(self._unsettled.__contains__, keys))
            self._last_group = _Group((task.needs, task.after), keys, unmet)
            for name in keys:
                self._waiters[name].append(self._last_group)
                self.awaited |= self.bit(name)
        group = self._group[task.id] = self._last_group
        group.members |= self.bit(task.id)
        if group.unmet:
            self._unready |= self.bit(task.id)
        if task.id in self._waiters:
            self.awaited |= self.bit(task.id)
        if group.keys or task.id in self._waiters:
            self._behind = self._stalled = None

    def unsettle(self, name: str) -> None:
        self._unsettled.add(name)
        for group in self._waiters.get(name, ()):
            group.unmet[name] = None
            self._unready |= group.members

    def settle(self, name: str) -> int:
        """Returns the tasks that need it."""
        self._unsettled.discard(name)
        needy = 0
        for group in self._waiters.get(name, ()):
            group.unmet.pop(name, None)
            if not group.unmet:
                self._unready &= ~group.members
            if group.keys[name] == "needs":
                needy |= group.members
        return needy

    def unmet(self, name: str) -> Iterator[str]:
        return iter(self._group[name].unmet if name in self._group else ())

    def listed(self, name: str, other: str) -> str | None:
        """Under which key the task lists the other, in words."""
        key = self._group[name].keys.get(other)
        return key and f"listed in '{key}'"

    def is_aside(self, name: str) -> bool:
        return bool(self._aside & self.bit(name))

    def set_aside(self, name: str, aside: bool) -> None:
        if aside != self.is_aside(name):
            self._aside ^= self.bit(name)
            self._stalled = None

    def behind(self, name: str) -> int:
        """The tasks that wait for this one, directly or not."""
        if self._behind is None:
            graph: dict[str | _Group, list[str | _Group]] = {one: [*by] for one, by in self._waiters.items()}
            for member, group in self._group.items():
                graph.setdefault(group, []).append(member)
            self._behind = defaultdict(int)
            for node in TopologicalSorter(graph).static_order():
                for waiter in graph.get(node, ()):
                    self._behind[node] |= self._behind[waiter]
                if isinstance(node, _Group):
                    self._behind[node] |= node.members
        return self._behind[name]

    def stalled(self) -> int:
        """The tasks that are set aside, and those that wait for them."""
        if self._stalled is None:
            stalled = self._aside
            for name in self.names(self._aside):
                stalled |= self.behind(name)
            self._stalled = stalled
        return self._stalled
