"""Noticing a check that serves on a fixed port, where its run on another commit could reach it and pass."""

from collections.abc import Callable

from supervisor.processes.ports import PortWatch


class FixedPorts:
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._watch: PortWatch | None = None
        self._port: int | None = None
        self._has_said = False

    def look(self, running: int, at_once: bool = False) -> None:
        """Call it before the first check starts, and often while so many are `running`."""
        if self._port:
            return
        if running and self._watch:
            self._port = self._watch.opened(at_once)
        else:
            self._watch = PortWatch()

    def forbid_overlap(self) -> bool:
        """Ask only when checks of different commits would overlap: the user is then told why they do not."""
        if self._port and not self._has_said:
            self._has_said = True
            self._note(
                f"port {self._port} opened during a check, so checks of different commits now take turns; "
                "have servers listen on $SUPERVISE_PORT, or set 'check_jobs' in ownership.yaml"
            )
        return self._port is not None
