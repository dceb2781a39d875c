"""One private copy, kept between tasks and runs.

Its files come from three layers, the first that has a path winning: the commit, what `setup` made,
and the user's ignored files. To reset a path is to remove it and fill it in from those.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.entries import GITLINK
from supervisor.git.export import Export
from supervisor.git.tracked import join, parents, within
from supervisor.workspaces import scanner
from supervisor.workspaces.copy.layers import CopyLayer
from supervisor.workspaces.copy.repair import Repair
from supervisor.workspaces.files import load_json, remove_tree, save_json, written_ns
from supervisor.workspaces.protocol import Changes, Request, WorkspaceGone
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.survey import Survey
from supervisor.workspaces.touched import open_up

#: While a slot has this file, it holds work that was not saved.
LEASE = "lease.json"
_LINK = "120000"
_FORMAT = "2"
# Threads that each make a system call per file spend most of their time handing over the GIL.
_REBUILDING = threading.Lock()


@dataclass
class Contents:
    """What a slot holds besides its commit."""

    lent: list[str] = field(default_factory=list)
    setup_key: str | None = None
    #: The topmost paths that setup changed, and every file that it left there.
    setup_paths: list[str] = field(default_factory=list)
    setup_files: list[str] = field(default_factory=list)
    #: Whether there is a copy of those files, from which to restore them.
    setup_is_kept: bool = False
    withheld: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Lending:
    """The user's ignored files at the start of this run."""

    paths: list[str]
    layer: CopyLayer
    file: Path
    #: Those of `paths` that this workspace is to lack.
    withheld: tuple[str, ...] = ()


def slot_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.name.isdigit())


def files_of(slot: Path, checkout: Path) -> Path:
    """Where a slot's files lie: under the checkout's own name, from which tools derive a project's."""
    return slot / "files" / (checkout.name or "root")


class CopySlot:
    """The directory of one private copy, which is reset for task after task."""

    def __init__(self, source: WorkspaceSource, folder: Path, checkout: Path | None = None) -> None:
        """`checkout` is the one that it was made from, if not the source's."""
        self.source, self.folder = source, folder
        self.root = files_of(folder, checkout or source.repo.root)
        self.lease_file = folder / LEASE
        self.contents = Contents(**load_json(folder / "contents.json") or {})
        #: Whether this run has brought it in step with the checkout.
        self.in_step = False
        self._survey = Survey(self.root, folder / "files.survey")
        self._made = Survey(folder / "setup", folder / "setup.survey")
        self._lent_file = folder / "lent.survey"
        #: Absent while we change the files, so that a kill then leads to a rebuild.
        self._sound = folder / f"sound-{_FORMAT}"
        self._repair = Repair(source.repo.root, self.root)
        #: None once a command may have run.
        self._touched: list[str] | None = None

    def reset(self, commit: str, lending: Lending, setup_key: str | None) -> None:
        """Makes the slot hold `commit` afresh. The result of setup stays only if it has this key."""
        stale = self._stale()
        self._sound.unlink(missing_ok=True)
        if stale is None:
            self._rebuild(commit, lending)
        else:
            try:
                self._mend(commit, stale, lending, setup_key)
            except (PermissionError, FileNotFoundError, EOFError):  # files not ours, or records damaged
                self._rebuild(commit, lending)
        if not self.in_step:
            shutil.copyfile(lending.file, self._lent_file)
        if not self.in_step or tuple(self.contents.withheld) != lending.withheld:
            self._store(replace(self.contents, lent=lending.paths, withheld=list(lending.withheld)))
        self.in_step, self._touched = True, []
        self._sound.touch()

    def set_up(self, key: str, request: Request, run: Callable[[], None], lending: Lending) -> None:
        """Runs `setup` in a slot that was just reset.

        It reverts what `run` did to tracked files, and keeps a copy of the rest.

        A fresh workspace's result serves only once, so it is not copied.
        """
        commit, tracked = self._export.commit, self.source.tracked
        assert commit
        self.write_git_dir(request)
        run()
        paths = self.touched()
        self._sound.unlink()
        remove_tree(self._made.root)
        self._made.root.mkdir()
        Survey(self.root, self._made.file).record_only(paths)
        record = scanner.load(str(self._made.file))
        files = [join(folder, name) for folder, held in record.items() for name in scanner.names(held[1])]
        theirs = {path for path in files if tracked.get(commit, path)}
        reverted = [path for path in paths if tracked.get(commit, path)]
        made = replace(lending.layer, root=self.root, record=record, repair=None)
        made.fill(self._made.root, reverted if request.fresh else [""], theirs)
        self._made.record()
        own = [path for path in files if path not in theirs]
        self._store(Contents(lending.paths, key, paths, own, not request.fresh, self.contents.withheld))
        self._restore(commit, reverted, lending)
        self._survey.amend(paths)
        self._touched = []
        self._sound.touch()

    def write_git_dir(self, request: Request) -> None:
        assert self._export.commit
        remove_tree(self.root / ".git")
        self.source.write_git_dir(self.root / ".git", replace(request, commit=self._export.commit))
        self._export.write_index(self._export.commit, self.root / ".git" / "index")

    def expect_writes(self) -> None:
        self._touched = None

    def touched(self) -> list[str]:
        self._touched = self._survey.touched()
        return self._touched

    def traces(self) -> dict[str, int]:
        """When each path that differs from the reset state last changed; 0 for one that is gone."""
        found = {}
        for path in self.touched() if self._touched is None else self._touched:
            top = str(self.root / path)
            walk = () if os.path.islink(top) else os.walk(top)
            for file in (
                top,
                *(f"{folder}/{name}" for folder, inner, names in walk for name in inner + names),
            ):
                found[file] = os.lstat(file).st_ctime_ns if os.path.lexists(file) else 0
        return found

    def collect(self, commit: str) -> Changes:
        if not self.root.is_dir():
            raise WorkspaceGone(self.root)
        open_up(str(self.root))
        foreign, leased = [*self.contents.lent, *self.contents.setup_files], written_ns(self.lease_file)
        touched = self._survey.damage()
        if touched is None:  # without its record, every file is compared
            touched = sorted({*os.listdir(self.root), *self.source.tracked.children(commit)} - {".git"})
        else:
            self._touched = touched
        return self.source.collect(
            commit, self.root, touched, self.root / ".git", foreign=foreign, leased_ns=leased
        )

    @cached_property
    def _export(self) -> Export:
        return Export(self.source.repo, self.source.tracked, self.root)

    def _stale(self) -> list[str] | None:
        """The paths that changed since the last reset, or None if there is no telling."""
        if not self._sound.exists() or self._export.commit is None or self.root.is_symlink():
            return None
        try:
            self.root.chmod(self.root.stat().st_mode | 0o700)  # a child may have made it read-only
            return list(self.touched() if self._touched is None else self._touched)
        except (SuperviseError, OSError):
            return None

    def _mend(self, commit: str, stale: list[str], lending: Lending, setup_key: str | None) -> None:
        held = self.contents
        if held.setup_key and (
            held.setup_key != setup_key or (not self.in_step and self._made.damage() != [])
        ):
            stale += held.setup_paths
            remove_tree(self._made.root)
            self._store(Contents(held.lent, withheld=held.withheld))
        stale += set(held.withheld) ^ set(lending.withheld)
        if not self.in_step:
            stale += scanner.differences(scanner.load(str(self._lent_file)), lending.layer.record)
        changed = self._restore(commit, stale, lending)
        if not self.in_step:
            changed += self._export.sync_times(rewind=self.contents.setup_key is None)
        if changed:
            self._survey.amend(changed)

    def _rebuild(self, commit: str, lending: Lending) -> None:
        with _REBUILDING:
            lending.layer.checkpoint()
            self._build(commit, lending)
        self._survey.record()

    def _build(self, commit: str, lending: Lending) -> None:
        try:
            remove_tree(self.folder)
        except PermissionError:  # a container left files that belong to root
            self.folder.rename(tempfile.mkdtemp(dir=self.folder.parent, prefix="stuck-"))
        self.root.parent.mkdir(parents=True)
        self.contents, self.in_step = Contents(), False
        self._export = Export(self.source.repo, self.source.tracked, self.root)
        self._restore(commit, [], lending)
        self._export.sync_times()
        replace(lending.layer, repair=self._repair).fill(self.root, [""], frozenset(lending.withheld))

    def _restore(self, commit: str, stale: list[str], lending: Lending) -> list[str]:
        """Replaces the stale paths and moves to `commit`. Returns the paths that it changed."""
        stale = _topmost(stale)
        for path in stale:
            if _reachable(self.root, path):
                remove_tree(self.root / path)
        entries = self._export.update(commit)
        written = {entry.path: entry.new for entry in entries if entry.new}
        under = (item for path in stale for item in self.source.tracked.under(commit, path))
        missing = {path: blob for path, blob in under if path not in written or blob.mode == GITLINK}
        self._export.restore(missing)
        for path, blob in (written | missing).items():
            if blob.mode == _LINK:
                self._repair_link(path)
        bare = stale + [entry.path for entry in entries if not entry.new]
        if bare and self.contents.setup_key:
            made = scanner.load(str(self._made.file))
            replace(lending.layer, root=self._made.root, record=made).fill(self.root, bare)
        hidden = frozenset((*self.contents.setup_paths, *lending.withheld))
        replace(lending.layer, repair=self._repair).fill(self.root, bare, hidden)
        return stale + [entry.path for entry in entries]

    def _repair_link(self, path: str) -> None:
        link = self.root / path
        absolute = link.is_symlink() and os.path.isabs(target := os.readlink(link))
        if absolute and (repaired := self._repair.link(path, target)) != target:
            link.unlink()
            link.symlink_to(repaired)

    def _store(self, contents: Contents) -> None:
        self.contents = contents
        save_json(self.folder / "contents.json", vars(contents))


def _topmost(paths: Iterable[str]) -> list[str]:
    every = set(paths)
    return sorted(path for path in every if not within(path.rpartition("/")[0], every))


def _reachable(root: Path, path: str) -> bool:
    """Whether the way to `path` has no link, through which someone else's file would be removed."""
    return not any(os.path.islink(root / parent) for parent in parents(path))
