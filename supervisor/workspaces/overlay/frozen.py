"""The tracked files of the run's base, which all workspaces share and later runs use again.

Anything may have happened to them in between, so they are compared with a record of how we left them.
They are compared again before each check. A large tree is watched, and compared only if something was heard.
"""

import threading
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.export import Export
from supervisor.git.tracked import parents
from supervisor.processes.file_events import FileEvents
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.survey import Survey


class Frozen:
    def __init__(self, source: WorkspaceSource, directory: Path) -> None:
        self.export = Export(source.repo, source.tracked, directory)
        self._survey = Survey(directory, directory.with_name(f"{directory.name}.survey"))
        self._lock = threading.Lock()
        #: Set while every change since the last comparison is sure to be heard.
        self._events: FileEvents | None = None

    def update(self, commit: str) -> None:
        """Brings the files to `commit`. Call it with nothing mounted."""
        export = self.export
        if not export.commit or not self._restore():
            self.close()
            export.commit = None
            export.update(commit)
            export.sync_times()
            self._survey.record()
        elif changed := [entry.path for entry in export.update(commit)] + export.sync_times():
            self._survey.amend(changed)
            ours = {*changed, *(folder for path in changed for folder in parents(path))}
            if self._events and self._events.take() <= ours:
                self._watch()  # any new directories
            else:
                self.close()

    def mend(self) -> None:
        """Writes afresh the files that something has damaged. Safe from any thread."""
        with self._lock:
            if (not self._events or self._events.take()) and not self._restore():
                raise SuperviseError(
                    f"{self.export.directory} was damaged during the run", "keep cleaners out of it"
                )

    def close(self) -> None:
        """Stops watching."""
        if self._events:
            self._events.close()
            self._events = None

    def _watch(self) -> None:
        if self._survey.is_small:
            self.close()
            return
        try:
            self._events = self._events or FileEvents(self.export.directory)
            self._events.watch(self._survey.folders())
        except OSError:  # then every check compares
            self.close()

    def _restore(self) -> bool:
        """Writes damaged files afresh. Returns False if there is no telling which they are."""
        self._watch()  # first, so that nothing falls between the two
        export, damaged = self.export, self._survey.damage()
        if damaged != []:
            self.close()
        if damaged:
            assert export.commit
            for path in damaged:
                remove_tree(export.directory / path)
            export.restore(path for top in damaged for path, _ in export.tracked.under(export.commit, top))
            self._survey.amend(damaged)
        return damaged is not None
