"""Noticing writes to the real checkout, where the kernel cannot block them."""

from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.ignored import edited_paths
from supervisor.git.tracked import parents
from supervisor.workspaces.copy.survey import Survey
from supervisor.workspaces.source import Source

_SHOWN = 10


class EscapeWatch:
    def __init__(self, source: Source, file: Path) -> None:
        self._source = source
        self._head = source.repo.lookup("HEAD")
        self._survey = Survey(source.repo.root, file)
        self._survey.record()

    def warnings(self) -> list[str]:
        try:
            paths = self._survey.touched()
            if paths:
                committed = self._committed()
                paths = [path for path in paths if path not in committed]
        except SuperviseError as error:
            return [f"cannot tell whether a child wrote to your checkout: {error.message}"]
        if not paths:
            return []
        shown = ", ".join(paths[:_SHOWN]) + (f" and {len(paths) - _SHOWN} more" if paths[_SHOWN:] else "")
        return [
            f"your checkout changed during the run: {shown}. If that was not you, a child wrote outside its "
            "workspace, which this system cannot block. Nothing was reverted"
        ]

    def _committed(self) -> set[str]:
        """What a landing, or the user's own commits, account for."""
        repo, head = self._source.repo, self._source.repo.lookup("HEAD")
        if head is None or head == self._head:
            return set()
        moved = {entry.path for entry in self._source.tracked.diff(self._head, head)}
        clean = moved.difference(edited_paths(repo, head))
        return clean | {parent for path in clean for parent in parents(path)}
