"""The watch of a warden that cannot adopt orphans, as on macOS."""

import contextlib
import os
import time

from supervisor.processes import lineage
from supervisor.processes.marks import record_path
from supervisor.processes.watch import Watch

#: The pause between looks is so many times the cost of a look, within these bounds.
_PAUSE_PER_COST, _SHORTEST_PAUSE, _LONGEST_PAUSE = 30, 0.02, 0.1


class FollowingWatch(Watch):
    """Follows the command's processes while they live. Made before the command starts."""

    def __init__(self, mark: str, private_folder: str | None) -> None:
        super().__init__()
        self._record = str(record_path(mark))
        self._lineage = lineage.Lineage(mark)
        self._lineage.begin(private_folder)
        self._lineage.save(self._record)

    def signal(self, number: int) -> None:
        self._lineage.search()
        lineage.send(self._lineage.members, number)

    def resident_bytes(self) -> int:
        return lineage.resident_bytes(self._lineage.members)

    def is_alive(self) -> bool:
        has_child = super().is_alive()
        before = time.process_time()
        self._lineage.look()
        self._lineage.save(self._record)
        cost = time.process_time() - before
        self.pause = min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, _PAUSE_PER_COST * cost))
        if not has_child and not self._lineage.members:
            self._lineage.search()
        return has_child or bool(self._lineage.members)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._record)
