"""The user's repository as workspaces draw on it, and the way back into it."""

import tempfile
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.entries import GITLINK
from supervisor.git.ignored import UserFiles, list_user_files
from supervisor.git.partial import fetch_files
from supervisor.git.repository import Repository
from supervisor.git.status import StatusReader, unborn_git_dir
from supervisor.git.throwaway import Throwaway
from supervisor.git.tracked import Tracked
from supervisor.workspaces.collecting import ChangeCollector
from supervisor.workspaces.places import workspaces_dir
from supervisor.workspaces.private_files import PrivateFiles
from supervisor.workspaces.protocol import Changes, Request
from supervisor.workspaces.toolchains.projects import Projects


class WorkspaceSource:
    """The commits and ignored files that one run's workspaces are made from. Safe from any thread."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.tracked = Tracked(repo)
        self._lock = threading.Lock()
        self._user: UserFiles | None = None
        self._unborn: Path | None = None

    @property
    def user(self) -> UserFiles:
        """The user's ignored and untracked files, as they were when first asked for."""
        with self._lock:
            self._user = self._user or list_user_files(self.repo)
            return self._user

    def fetch(self, base: str) -> None:
        """Fetches the files of `base` that a partial clone lacks.

        Call before the first workspace. Later commits only add what children wrote.
        """
        fetch_files(self.repo.git, self.tracked.config, base)

    def warnings(self, base: str) -> list[str]:
        found = []
        if hidden := self.user.newly_ignored:
            found.append(f"workspaces lack {abridged(hidden)} until you commit your change to .gitignore")
        if not self.tracked.get(base, ".gitmodules"):
            return found
        return found + [
            f"the submodule {path} is empty in workspaces, because its commit is not on this machine; "
            "`git submodule update --init --recursive` fetches it"
            for path, blob in self.tracked.under(base)
            if blob.mode == GITLINK and not self.tracked.find(blob.id)
        ]

    def write_git_dir(self, git_dir: Path, request: Request, objects: Path | None = None) -> None:
        self._throwaway.write(git_dir, request.commit, request.branch, request.stacked_on, objects)

    def collect(
        self,
        commit: str,
        files: Path,
        touched: Iterable[str],
        git_dir: Path | None,
        *,
        foreign: Iterable[str] = (),
        leased_ns: int | None = None,
    ) -> Changes:
        """How `files` differ from the commit.

        A touched path, and all below it, is as in `files`. The rest is as in the commit.

        See `ChangeCollector` for the other arguments.
        """
        try:
            with self._lock:
                unborn = self._unborn = self._unborn or unborn_git_dir(self.repo, self.tracked)
            with tempfile.TemporaryDirectory(dir=workspaces_dir(self.repo), prefix="scratch-") as scratch:
                reader = StatusReader(self.repo, self.tracked, commit, files, Path(scratch), unborn)
                collector = ChangeCollector(
                    reader,
                    self.private if leased_ns or files == self.repo.root else None,
                    frozenset(touched),
                    frozenset(foreign),
                    git_dir,
                )
                return collector.collect(leased_ns)
        except OSError as error:
            raise SuperviseError(f"cannot read the changes in {files}: {error}") from error

    def close(self) -> None:
        self.tracked.close()

    @cached_property
    def _throwaway(self) -> Throwaway:
        return Throwaway(self.repo, self.tracked)

    @cached_property
    def projects(self) -> Projects:
        return Projects(self.repo)

    @cached_property
    def private(self) -> PrivateFiles:
        return PrivateFiles(self.repo, self.tracked, self.user.ignored)
