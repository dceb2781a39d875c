"""Noticing a check that serves on a fixed port, where its run on another commit could reach it and pass."""

import time
from collections.abc import Callable

from supervisor.processes.ports import fixed_ports_in_use

_BETWEEN_LOOKS = 0.2  # seconds


class FixedPorts:
    """Any that opens while a check runs counts, since a container's belongs to no process of ours."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note, self.is_seen = note, False
        self._before, self._looked_at = set[int](), 0.0

    def look(self, running: int, at_once: bool = False) -> None:
        """Call it before the first check starts, and often while so many are `running`."""
        if self.is_seen or (running and not at_once and time.monotonic() - self._looked_at < _BETWEEN_LOOKS):
            return
        ports, self._looked_at = fixed_ports_in_use(), time.monotonic()
        if running and (new := ports - self._before):
            self.is_seen = True
            self._note(
                f"port {min(new)} opened during a check, so checks of different commits now take turns; "
                "have servers listen on $SUPERVISE_PORT, or set 'check_jobs' in ownership.yaml"
            )
        self._before = ports
