"""The layer that turns the frozen files into those of another commit.

It moves from commit to commit, so a task costs what landed since its slot was last used.
"""

import contextlib
import copy
import os
import stat
from collections.abc import Container
from pathlib import Path

from supervisor.git.entries import GITLINK, Entry
from supervisor.git.export import Export
from supervisor.git.indexfile import Index, record
from supervisor.git.tracked import parents, within
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.overlay.layers import copy_entry, make_opaque, white_out
from supervisor.workspaces.overlay.setups import SetupLayer

#: Each index is an earlier one with patches. Past this many, it pays to start from the latest.
PATCHES = 100


class Delta:
    def __init__(self, frozen: Export, directory: Path, lenders: Container[str]) -> None:
        """`lenders` are the directories that hold ignored files, and so outlive their last tracked one."""
        self._frozen, self._tracked, self._lenders = frozen, frozen.tracked, lenders
        self.directory = directory
        self._commit: str | None = None
        self._setup: SetupLayer | None = None
        self._index: Index | None = None  # None for the frozen one
        self._patches: dict[str, bytes | None] = {}

    def move(self, commit: str, setup: SetupLayer | None) -> None:
        old, self._commit = self._commit, None  # in doubt until this is done
        if (old, self._setup) != (commit, setup):
            if old is None or setup != self._setup or self._uncovers(old, commit):
                remove_tree(self.directory)
                make_opaque(self.directory / ".git")
                old, self._index, self._patches = self._frozen.commit, None, {}
            self._setup = setup
            entries = self._step(old, commit)
            if setup:
                self._outrank(setup, commit)
            self._write_index(commit, entries)
        self._commit = commit

    def forget(self) -> None:
        """Has the next move write every file afresh."""
        self._commit = None

    def locate(self, path: str) -> str:
        """Where a tracked file of the commit is."""
        own = f"{self.directory}/{path}"
        return own if os.path.lexists(own) else f"{self._frozen.directory}/{path}"

    def _uncovers(self, old: str, commit: str) -> bool:
        """Whether a new directory replaces a file or whiteout that hides a frozen directory."""
        added = (entry.path for entry in self._tracked.diff(old, commit) if entry.new and not entry.old)
        for folder in {parent for path in added for parent in parents(path)}:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if not stat.S_ISDIR(os.lstat(self.directory / folder).st_mode):
                    return True
        return False

    def _step(self, old: str | None, commit: str) -> list[Entry]:
        assert self._frozen.commit
        since = copy.copy(self._frozen)
        since.commit = old
        entries = since.write_delta(commit, self.directory)
        gone = set()
        for entry in entries:
            way = (entry.path, *parents(entry.path))
            if not entry.new and not any(self._tracked.is_file(commit, path) for path in way):
                absent = [path for path in way if not self._tracked.get(commit, path)]
                gone.update([path for path in absent if path == entry.path or not self._lends(path)][-1:])
        for path in sorted(gone):
            if not within(path.rpartition("/")[0], gone):
                remove_tree(self.directory / path)
                if self._tracked.get(self._frozen.commit, path):
                    (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
                    white_out(self.directory / path)
        return entries

    def _write_index(self, commit: str, step: list[Entry]) -> None:
        # Here and not in the upper layer, since it may be a hard link, which nothing must write into.
        file = self.directory / ".git/index"
        if len(self._patches) > PATCHES:
            self._index, self._patches = Index(self._frozen.repo.object_format, file.read_bytes()), {}
        for path, _, new in step:
            if new and not self._tracked.submodule_of(commit, path):
                self._patches[path] = record(path, new, os.lstat(self.directory / path))
            else:
                self._patches[path] = None
        if self._index:
            self._index.patched(self._patches).write(file)
        else:
            remove_tree(file)
            self._frozen.write_index(commit, file, self.directory)

    def _lends(self, folder: str) -> bool:
        return folder in self._lenders or bool(self._setup and folder in self._setup.holders)

    def _outrank(self, setup: SetupLayer, commit: str) -> None:
        """Puts what changed since `setup` ran above its files, and makes it newer than what it built."""
        for path, _, new in self._tracked.diff(setup.commit, commit):
            if not new or new.mode == GITLINK:
                continue
            source, own = self.locate(path), self.directory / path
            status = os.lstat(source)
            is_hidden = source != str(own) and (within(path, setup.made) or path in setup.holders)
            if is_hidden or status.st_mtime_ns <= setup.time:
                if source != str(own):
                    own.parent.mkdir(parents=True, exist_ok=True)
                    copy_entry(source, str(own), status)
                os.utime(own, follow_symlinks=False)
