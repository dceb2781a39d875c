"""A worker's room for workspaces, which all supervisors share."""

import threading

from supervisor.cluster.messages import NoSlot
from supervisor.processes.ports import Ports


class Slots:
    def __init__(self) -> None:
        self.size, self.ports = 1, Ports()
        self._holders: set[object] = set()
        self._lock = threading.Lock()

    def take(self, holder: object) -> None:
        with self._lock:
            if len(self._holders) >= self.size:
                raise NoSlot
            self._holders.add(holder)

    def give_back(self, holder: object) -> None:
        self._holders.discard(holder)
