"""The directory of one workspace, and reading the work out of it. Neither needs a mount."""

import os
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from supervisor.errors import SuperviseError
from supervisor.git.tracked import parents, within
from supervisor.workspaces.files import load_json, remove_tree, save_json, written_ns
from supervisor.workspaces.overlay.layers import survey, walk
from supervisor.workspaces.overlay.setups import SetupLayer
from supervisor.workspaces.products import checks_itself, is_installed
from supervisor.workspaces.protocol import Changes, WorkspaceGone
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.touched import open_up


def overlay_dir(folder: Path) -> Path:
    """Where overlays are kept within `folder`, which holds the workspaces of one checkout."""
    return folder / "overlay"


class WorkLabel(NamedTuple):
    """Marks an upper layer as work worth saving."""

    label: str
    commit: str
    #: The key of its setup layer.
    setup: str | None


class OverlaySlot:
    """The directories of one overlay workspace, which hold what its commands wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.upper = folder / "upper"
        self.scratch = folder / "work"
        self._claim = folder / "claim.json"

    @classmethod
    def all_in(cls, state: Path) -> "list[OverlaySlot]":
        return [cls(folder) for folder in sorted(state.glob("slots/*"))]

    def read_claim(self) -> WorkLabel | None:
        fields = load_json(self._claim)
        return WorkLabel(**fields) if fields else None

    def write_claim(self, claim: WorkLabel) -> None:
        save_json(self._claim, claim._asdict())

    def wipe(self) -> None:
        # The claim goes first: what is left of a half-removed layer must not pass for a child's work.
        for path in (self._claim, self.upper, self.scratch):
            remove_tree(path)

    def remove(self) -> None:
        self.wipe()
        remove_tree(self.folder)

    def collect(self, source: WorkspaceSource, commit: str, setup: SetupLayer | None) -> Changes:
        foreign = set(source.user.ignored)

        def skip(path: str) -> bool:
            if path in foreign and not source.tracked.get(commit, path):
                return is_installed(source.repo.root, path) or checks_itself(source.repo.root, path)
            return path == ".git"

        if not self.upper.is_dir():
            raise WorkspaceGone(self.upper)
        try:
            open_up(str(self.upper))
            touched = list(survey(self.upper, skip))
            self._lift_rules(touched, foreign, source, setup)
            if setup:
                for top in touched:
                    if within(top, setup.made) or top in setup.holders:
                        foreign.update(self._remade(top, setup))
        except OSError as error:
            raise SuperviseError(f"cannot read the changes in {self.upper}: {error}") from error
        git_dir = self.upper / ".git"
        return source.collect(
            commit,
            self.upper,
            touched,
            git_dir if git_dir.is_dir() else None,
            foreign=foreign,
            leased_ns=written_ns(self._claim),
        )

    def _lift_rules(
        self, touched: list[str], lent: set[str], source: WorkspaceSource, setup: SetupLayer | None
    ) -> None:
        """Copies up each untracked .gitignore that applies, as in a .venv: git reads no other layer."""
        for rules in {f"{folder}/.gitignore" for path in touched for folder in parents(path)}:
            layers = [setup.files] if setup and within(rules, setup.made) else []
            layers += [source.repo.root] if rules in lent else []
            found = next((layer / rules for layer in layers if (layer / rules).is_file()), None)
            if found and not os.path.lexists(self.upper / rules):
                shutil.copy2(found, self.upper / rules)

    def _remade(self, top: str, setup: SetupLayer) -> list[str]:
        """The files below `top` that replace ones which `setup` made.

        It goes file by file, since a child may add one of its own to such a directory.
        """
        files = (path for path, status in walk(self.upper, top) if not stat.S_ISDIR(status.st_mode))
        return [path for path in files if _is_content(f"{setup.files}/{path}")]


def _is_content(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)
