"""The user's own working tree as the one workspace. It serves a wave of children, or a check, at a time."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from boundary.ownership import OwnershipSpec
from boundary.verdict import Change
from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.commits import make_commit
from supervisor.git.entries import Entry, diff_trees
from supervisor.git.git_state.changes import GitStateChanges
from supervisor.git.git_state.snapshot import GitState
from supervisor.git.ignored import list_user_files
from supervisor.git.inplace import undo_in_submodules, write_files
from supervisor.git.locks import clear_locks
from supervisor.git.objects import Objects
from supervisor.git.preflight import require_head
from supervisor.git.refs import ROOT, ref_safe, set_ref
from supervisor.git.repository import Repository
from supervisor.git.trace import Trace
from supervisor.git.trees import apply
from supervisor.git.worktree import working_changes
from supervisor.processes.launcher import Launcher
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces.files import load_json, save_json
from supervisor.workspaces.places import shared_marker, workspaces_dir
from supervisor.workspaces.protocol import Changes, Request, UndoFailed
from supervisor.workspaces.setup import Setup
from supervisor.workspaces.source import WorkspaceSource


@dataclass
class Sweep:
    """What was found in the tree, saved, and undone."""

    changes: Changes
    #: What was done to the state of `.git`, in a few words for each thing.
    git_state: list[str]
    saved: str | None


class SharedTree:
    """The user's working tree, lent to children and checks.

    At rest the tree equals HEAD. Used by one thread at a time, but for `start` and `interrupt`.
    """

    def __init__(
        self, repo: Repository, objects: Objects, run: str, spec: OwnershipSpec, config_files: Sequence[str]
    ) -> None:
        self.repo, self.root = repo, repo.root
        self._objects = objects
        self._prefix = f"{ROOT}/{run}/sweeps"
        self._source = WorkspaceSource(repo)
        self._setup = Setup(self._source, spec.setup, spec.timeout) if spec.setup else None
        self._trace = Trace(repo)
        self._launcher = Launcher(clean_environment() | self._trace.variables, str(repo.common_dir))
        self._config = {name: _read(repo.root / name) for name in config_files}
        self._installed: str | None = None
        self._foreign: list[str] = []
        self._numbers = itertools.count(time.time_ns() // 10**6)  # new also in a resumed run
        #: The commit that the tree holds, and the state of `.git`, while it is in use.
        self._held: tuple[str, GitState] | None = None
        self.warnings: list[str] = []
        #: What changed in `.git` with nothing to show that a child did it.
        self.unexplained: set[str] = set()

    def prepare(self) -> None:
        if dirty := self._touched(require_head(self.repo)):
            raise SuperviseError(
                f"shared isolation needs a clean working tree, but this has changes in {abridged(dirty)}",
                "commit them, put them by with `git stash -u`, or take another --isolation",
            )
        self._foreign = self._source.user.ignored
        self._source.private.look()  # before a child can move one
        if self._setup:  # the user's own install counts for their commit
            self._installed = self._setup.key(Request(require_head(self.repo), Path(os.devnull)))

    def hold(self, request: Request) -> None:
        """Makes the tree that commit's, with its dependencies installed."""
        wanted = request.setup_for or request.commit
        if self._setup and (key := self._setup.key(request)) != self._installed:
            self._installed = None
            self._check_out(wanted)
            try:
                self._setup.run(key, self.start, request)
            finally:
                self.sweep()
            self._installed = key
        self._check_out(request.commit)

    def _check_out(self, commit: str) -> None:
        self._trace.clear()
        self._held = commit, GitState.of(self.repo)
        if self._touched(head := self._held[1].head or commit):
            self._held = head, self._held[1]
            self.warnings.append(f"edits made between waves were undone, and saved as {self.sweep().saved}")
            self._held = commit, GitState.of(self.repo)
        self.mark([])
        write_files(self.repo, {e.path: e.new for e in self._from_head() if e.path not in self._config})

    def mark(self, labels: Sequence[str]) -> None:
        """Tells the next run whose work the tree holds, should this one be killed."""
        assert self._held
        save_json(
            shared_marker(self.repo), {"commit": self._held[0], "head": self._held[1].head, "labels": labels}
        )

    def start(self, command: Command) -> Process:
        return self._launcher.start(command, self.root)

    def ignored(self) -> set[str]:
        """The topmost ignored paths that are there now."""
        return set(list_user_files(self.repo).ignored)

    def sweep(self) -> Sweep:
        """Saves every change under a ref, and only then undoes it. Call it with nothing running."""
        if not self._held:
            return Sweep(Changes(), [], None)
        repo, (commit, before) = self.repo, self._held
        ref, commands = f"{self._prefix}/{next(self._numbers)}", self._trace.commands()
        self.warnings += map(_lock_note, clear_locks(repo, commands))
        git_state, aside = GitStateChanges(repo, before, commands), {}
        self.unexplained.update(git_state.unexplained)
        if done := git_state.describe():
            aside = git_state.at_risk(workspaces_dir(repo) / "scratch-index")
            for name, id in aside.items():
                set_ref(repo.git, f"{ref}-{ref_safe(name)}", id)
            with _undoing("what was done to .git", f"{ref}*" if aside else None):
                git_state.undo()
        lent = self._from_head()
        changes = self._save(commit, ref, [entry.path for entry in lent])
        changes.aside = aside
        self._undo(changes, lent, ref)
        if any(entry.path.endswith(".gitignore") for entry in (*changes.entries, *lent)):
            hidden = self._save(before.head or commit, f"{ref}-ignored", [])  # by the rules just undone
            self._undo(hidden, [], ref)
        self._held = None
        shared_marker(repo).unlink(missing_ok=True)
        self._trace.clear()
        return Sweep(changes, done, ref if changes.entries else None)

    def _save(self, commit: str, ref: str, also: list[str]) -> Changes:
        assert self._held
        touched = {*self._touched(self._held[1].head), *(path for path in also if path not in self._config)}
        changes = self._source.collect(commit, self.root, touched, None, foreign=self._foreign)
        if changes.entries:
            tree = apply(self._objects, self._objects.tree_of(commit), changes.entries)
            set_ref(self.repo.git, ref, make_commit(self.repo.git, tree, commit, "Save the working tree\n"))
        if changes.salvage:
            set_ref(self.repo.git, f"{ref}-unlandable", changes.salvage)
        return changes

    def _undo(self, changes: Changes, lent: list[Entry], ref: str) -> None:
        with _undoing(
            "the edits in your working tree", f"{ref}*" if changes.entries or changes.salvage else None
        ):
            self._restore_files(changes, lent)

    def _restore_files(self, changes: Changes, lent: list[Entry]) -> None:
        assert self._held
        tracked, commit = self._source.tracked, self._held[1].head or self._held[0]
        olds = {entry.path: entry.old for entry in (*changes.entries, *lent)}
        for path, original in changes.private.items():  # the user's own file goes back, and a copy goes
            if not os.path.lexists(self.root / original):
                os.renames(self.root / path, self.root / original)
            olds.setdefault(path, tracked.get(commit, path))
        in_submodules = []
        for change, _ in changes.unlandable:
            if tracked.submodule_of(commit, change.path):
                in_submodules.append(change)
            else:
                olds |= {change.path: None} | dict(tracked.under(commit, change.path))
        write_files(self.repo, {path: old for path, old in olds.items() if path not in self._config})
        for name, content in self._config.items():
            if content is None:
                (self.root / name).unlink(missing_ok=True)
            elif content != _read(self.root / name):
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / name).write_bytes(content)
        if in_submodules:
            undo_in_submodules(self.repo, in_submodules)
            # git succeeds, and restores nothing, if a child has committed in the submodule.
            paths = [change.path for change in in_submodules]
            if left := self._source.collect(commit, self.root, paths, None, foreign=self._foreign).unlandable:
                edited = abridged([change.path for change, _ in left])
                raise SuperviseError(
                    f"a submodule is not at its recorded commit, which leaves {edited} changed"
                )

    def _from_head(self) -> list[Entry]:
        assert self._held
        commit, state = self._held
        return diff_trees(self.repo.git, state.head or commit, commit)

    def _touched(self, head: str | None) -> list[str]:
        paths = [path for path, _ in working_changes(self.repo, head).changes if path not in self._config]
        return paths + [name for name, content in self._config.items() if content != _read(self.root / name)]

    def interrupt(self) -> None:
        self._launcher.interrupt()

    def close(self) -> None:
        self._launcher.close()
        self._source.close()


class SoleUse:
    """The tree as a workspace for the check or `regenerate`."""

    def __init__(self, tree: SharedTree, request: Request) -> None:
        tree.hold(request)
        self._tree, self.root = tree, tree.root
        self._swept = False

    def start(self, command: Command) -> Process:
        return self._tree.start(command)

    def collect(self) -> Changes:
        self._swept = True
        sweep = self._tree.sweep()
        sweep.changes.unlandable += [(Change(".git", "modified"), what) for what in sweep.git_state]
        return sweep.changes

    def release(self) -> None:
        if not self._swept:
            self.collect()


@dataclass
class _SharedLeftover:
    """The edits of a wave whose run was killed.

    The user may have worked in the tree since, so the children's edits are saved but stay there.
    """

    label: str
    commit: str
    changes: Changes
    marker: Path

    files: Path

    def collect(self) -> Changes:
        return self.changes

    def release(self) -> None:
        self.marker.unlink(missing_ok=True)


def shared_leftovers(repo: Repository) -> list[_SharedLeftover]:
    if not (found := load_json(marker := shared_marker(repo))):
        return []
    trace = Trace(repo)
    locks = clear_locks(repo, trace.commands())
    trace.clear()
    commit, head, source = found["commit"], repo.lookup("HEAD"), WorkspaceSource(repo)
    try:
        lent = diff_trees(repo.git, head, commit) if head and head == found["head"] else []
        touched = {path for path, _ in working_changes(repo, head).changes} | {entry.path for entry in lent}
        changes = source.collect(commit, repo.root, touched, None, foreign=source.user.ignored)
    finally:
        source.close()
    edited = {entry.path for entry in changes.entries}
    write_files(repo, {entry.path: entry.old for entry in lent if entry.path not in edited})
    changes.notes += ["its wave's edits are still in your working tree", *map(_lock_note, locks)]
    if not found["labels"]:
        marker.unlink()
    return [_SharedLeftover(label, commit, changes, marker, repo.root) for label in found["labels"]]


@contextlib.contextmanager
def _undoing(what: str, refs: str | None) -> Iterator[None]:
    """Turns a failure of the block into an error that says what was not undone.

    The next wave must not start from what a child left.
    """
    try:
        yield
    except (SuperviseError, OSError) as error:
        reason = error.message if isinstance(error, SuperviseError) else error
        saved = f" (saved as {refs})" if refs else ""
        hint = "see `git status`, and put your checkout right by hand"
        raise UndoFailed(f"could not undo {what}{saved}: {reason}", hint) from error


def _lock_note(lock: Path) -> str:
    return f"{lock} may be a killed agent's, but a git is at work here; remove it once none is"


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if os.path.isfile(path) else None
