"""Filling in a workspace's untracked files from a tree that holds them: the checkout, or what setup made."""

import contextlib
import os
import stat
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from supervisor.git.tracked import join, parents, within
from supervisor.workspaces.copy.cloning import Cloner
from supervisor.workspaces.copy.repair import Repair
from supervisor.workspaces.scanner import Record, names


@dataclass
class CopyLayer:
    """The files below `root` that `record` lists."""

    root: Path
    record: Record
    cloner: Cloner
    #: Raises if the run is stopping.
    checkpoint: Callable[[], None]
    repair: Repair | None = None

    def fill(self, target: Path, paths: Iterable[str], hidden: Container[str] = ()) -> None:
        """Copies what it has at and below `paths`. What is in `target` already stays; no link is followed."""
        listings: dict[str, set[str]] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if within(path, hidden) or not (path in self.record or folder in self.record):
                continue
            if path not in self.record:
                if folder not in listings:
                    listings[folder] = set(names(self.record[folder][1]))
                if name not in listings[folder]:
                    continue
            if all(self._make_folder(target, up) for up in reversed(list(parents(path)))):
                self._fill_tree(target, path, hidden)

    def _fill_tree(self, target: Path, top: str, hidden: Container[str]) -> None:
        if top not in self.record:
            self._copy(target, top)
            return
        pending = [top]
        while pending:
            self.checkpoint()
            folder = pending.pop()
            _, files, _, _, folders = self.record[folder]
            listed = names(files)
            if (".git" in listed and self._is_worktree(folder)) or not self._make_folder(target, folder):
                continue
            for path in (join(folder, name) for name in listed):
                if path not in hidden:
                    self._copy(target, path)
            pending += [path for name in names(folders) if (path := join(folder, name)) not in hidden]

    def _is_worktree(self, folder: str) -> bool:
        """Whether the folder is a linked worktree, which must not be copied.

        Through the copy of a linked worktree, a child would reach the real repository.
        """
        with contextlib.suppress(OSError):
            return self.repair is not None and b"/worktrees/" in (self.root / folder / ".git").read_bytes()
        return False

    def _make_folder(self, target: Path, path: str) -> bool:
        try:
            os.mkdir(target / path, stat.S_IMODE(self.record[path][0][0]) | 0o700)
        except FileExistsError:
            return stat.S_ISDIR(os.lstat(target / path).st_mode)
        return True

    def _copy(self, target: Path, path: str) -> None:
        source, copy = f"{self.root}/{path}", f"{target}/{path}"
        if self.repair and path.endswith(".pyc") and "-pytest-" in path:
            return  # its tracebacks would send the child to the checkout
        # The user may have removed it since, or be unable to read it themselves.
        with contextlib.suppress(FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError):
            found = os.lstat(source)
            if stat.S_ISLNK(found.st_mode):
                link = os.readlink(source)
                os.symlink(self.repair.link(path, link) if self.repair else link, copy)
            elif not stat.S_ISREG(found.st_mode):
                return
            elif self.repair and (content := self.repair.content(path, found.st_size)) is not None:
                with open(copy, "xb") as file:
                    file.write(content)
                os.chmod(copy, stat.S_IMODE(found.st_mode))
                os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))
            else:
                self.cloner.copy(source, copy, found)
