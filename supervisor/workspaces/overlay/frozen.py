"""The tracked files of the run's base, which all workspaces share and later runs use again.

Anything may have happened to them in between, so they are compared with a record of how we left them.
They are compared again before each check. A large tree is watched, and compared only if something was heard.
"""

import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.export import Export
from supervisor.git.tracked import parents
from supervisor.processes.file_events import FileEvents
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.survey import Survey


class Frozen:
    """The first comparison begins at once. It only reads, and goes on while the run gets ready."""

    def __init__(self, source: WorkspaceSource, directory: Path) -> None:
        self._source, self._directory = source, directory
        self._survey = Survey(directory, directory.with_name(f"{directory.name}.survey"))
        self._lock = threading.Lock()
        #: Set while every change since the last comparison is sure to be heard.
        self._events: FileEvents | None = None
        self._watch()  # first, so that nothing falls between the two
        pool = ThreadPoolExecutor(1)
        self._first_damage = pool.submit(lambda: self._survey.damage() if directory.is_dir() else None)
        pool.shutdown(wait=False)

    @cached_property
    def export(self) -> Export:
        return Export(self._source.repo, self._source.tracked, self._directory)

    def update(self, commit: str) -> None:
        """Brings the files to `commit`. Call it once, with nothing mounted."""
        export, damaged = self.export, self._first_damage.result()
        if self._events and self._events.take():
            damaged = self._find_damage()
        if not export.commit or not self._restore(damaged):
            self._stop_watching()
            export.commit = None
            export.update(commit)
            export.sync_times()
            self._survey.record()
        elif changed := [entry.path for entry in export.update(commit)] + export.sync_times():
            self._survey.amend(changed, in_place=True)
            ours = {*changed, *(folder for path in changed for folder in parents(path))}
            if self._events and self._events.take() <= ours:
                self._watch(among=ours)  # any new directories
            else:
                self._stop_watching()

    def mend(self) -> None:
        """Writes afresh the files that something has damaged. Safe from any thread."""
        with self._lock:
            if (not self._events or self._events.take()) and not self._restore(self._find_damage()):
                raise SuperviseError(
                    f"{self._directory} was damaged during the run", "keep cleaners out of it"
                )

    def close(self) -> None:
        self._first_damage.exception()  # waits for it
        self._stop_watching()

    def _stop_watching(self) -> None:
        if self._events:
            self._events.close()
            self._events = None

    def _watch(self, among: Collection[str] | None = None) -> None:
        if self._survey.is_small:
            self._stop_watching()
            return
        try:
            folders = [folder for folder in self._survey.folders() if among is None or folder in among]
            self._events = self._events or FileEvents(self._directory)
            self._events.watch(folders)
        except OSError:  # then every check compares
            self._stop_watching()

    def _find_damage(self) -> list[str] | None:
        self._watch()
        return self._survey.damage()

    def _restore(self, damaged: list[str] | None) -> bool:
        """Writes these afresh. Returns False for None, which says that there is no telling which they are."""
        export = self.export
        if damaged != []:
            self._stop_watching()
        if damaged:
            assert export.commit
            for path in damaged:
                remove_tree(export.directory / path)
            export.restore(path for top in damaged for path, _ in export.tracked.under(export.commit, top))
            self._survey.amend(damaged)
        return damaged is not None
