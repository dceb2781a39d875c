"""Leasing slots to tasks, and finding those that a killed run still holds."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.repository import Repository
from supervisor.git.tracked import within
from supervisor.processes.confinement import Confinement
from supervisor.processes.launcher import Launcher
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces.copy import scanner
from supervisor.workspaces.copy.cloning import Cloner
from supervisor.workspaces.copy.environment import Environment
from supervisor.workspaces.copy.escapes import EscapeWatch
from supervisor.workspaces.copy.layers import Layer
from supervisor.workspaces.copy.slot import Lending, Slot
from supervisor.workspaces.copy.survey import Survey
from supervisor.workspaces.places import load_json, remove_tree, save_json, workspaces_dir
from supervisor.workspaces.protocol import Harvest, Leftover, Request
from supervisor.workspaces.setup import run_setup, setup_key
from supervisor.workspaces.source import Source

#: While a slot has this file, it holds work that was not saved.
_LEASE = "lease.json"
_LARGE = 2 * 10**9


class CopyWorkspaces:
    name = "copy"
    _lending: Lending
    _environment: Environment

    def __init__(self, repo: Repository, setup: str | None) -> None:
        self._repo, self._setup = repo, setup
        self._folder = workspaces_dir(repo) / "copy"
        self._source = Source(repo)
        self._launcher = Launcher(clean_environment(), str(repo.common_dir))
        self._confinement: Confinement | None = None
        self._watch: EscapeWatch | None = None
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._slots: dict[Path, Slot] = {}
        self._busy: set[Path] = set()

    def prepare(self, base: str) -> list[str]:
        repo, source = self._repo, self._source
        with _explained():
            self._folder.mkdir(exist_ok=True)
            lent = Survey(repo.root, self._folder / "lent.survey")
            lent.record_only(source.user.ignored)
            layer = Layer(repo.root, scanner.load(str(lent.file)), Cloner(), self._checkpoint)
            self._lending = Lending(source.user.ignored, layer, lent.file)
            tops = frozenset(source.user.ignored)
            self._environment = Environment(
                repo, lambda path: within(path, tops) or source.tracked.get(base, path) is not None
            )
            protected = [repo.root, *([] if repo.common_dir.is_relative_to(repo.root) else [repo.common_dir])]
            if self._launcher.protection(protected):
                self._confinement = Confinement(protect=protected)
            else:
                self._watch = EscapeWatch(source, self._folder / "checkout.survey")
            # A filter that fails must show now, not once children run.
            key = self._key(base)
            slot = self._take(key)
            try:
                slot.reset(base, self._lending, key)
            finally:
                self._give_back(slot)
        warnings = source.warnings(base)
        if layer.cloner.duplicated > _LARGE:
            warnings.append(
                f"each workspace takes a {layer.cloner.duplicated / 1e9:.1f} GB copy of your ignored files, "
                f"in {self._folder}; `supervise clean` frees them"
            )
        return warnings

    def lease(self, request: Request, again: "CopyWorkspace | None" = None) -> "CopyWorkspace":
        """`again` was vacated, and is reset in place. If that fails, it is still the caller's to release."""
        self._checkpoint()
        installed_for = request.setup_for or request.commit
        key = self._key(installed_for)
        slot = again._slot if again else self._take(key)
        try:
            with _explained():
                slot.reset(request.commit, self._lending, key)
                if key and slot.contents.setup_key != key:
                    slot.reset(installed_for, self._lending, key)
                    slot.set_up(key, lambda: self._run_setup(slot, request.log), self._lending)
                    slot.reset(request.commit, self._lending, key)
                slot.write_git_dir()
                self._checkpoint()
                if request.label is not None:
                    save_json(slot.folder / _LEASE, {"label": request.label, "commit": request.commit})
        except BaseException:
            if not again:
                self._give_back(slot)
            raise
        slot.expect_writes()
        return CopyWorkspace(slot, request.commit, self._start, self._give_back)

    def interrupt(self) -> None:
        self._stopping.set()
        self._launcher.interrupt()

    def close(self) -> list[str]:
        self._stopping.set()
        self._launcher.close()
        watch, self._watch = self._watch, None
        warnings = watch.warnings() if watch else []
        self._source.close()
        return warnings

    def _checkpoint(self) -> None:
        if self._stopping.is_set():
            raise Interrupted

    def _key(self, commit: str) -> str | None:
        return setup_key(self._source, self._setup, commit) if self._setup else None

    def _take(self, key: str | None) -> Slot:
        """The free slot that needs the least work, or else a new one."""

        def usable(folder: Path) -> bool:
            return folder not in self._busy and not (folder / _LEASE).exists()

        with self._lock:
            folders = list(filter(usable, _slot_folders(self._folder))) or [
                next(filter(usable, (self._folder / str(number) for number in itertools.count(1))))
            ]
            for folder in folders:
                if folder not in self._slots:
                    self._slots[folder] = Slot(self._source, folder)
            slots = (self._slots[folder] for folder in folders)
            slot = max(slots, key=lambda slot: (slot.contents.setup_key == key, slot.in_step))
            self._busy.add(slot.folder)
            return slot

    def _give_back(self, slot: Slot) -> None:
        with self._lock:
            self._busy.discard(slot.folder)

    def _start(self, slot: Slot, command: Command) -> Process:
        self._checkpoint()
        slot.expect_writes()
        command = replace(command, env=self._environment.variables(slot.root, command.env, command.argv))
        return self._launcher.start(command, slot.root, self._confinement)

    def _run_setup(self, slot: Slot, log: Path) -> None:
        assert self._setup
        try:
            run_setup(lambda command: self._start(slot, command), self._setup, log)
        finally:
            self._checkpoint()


class CopyWorkspace:
    def __init__(
        self, slot: Slot, commit: str, start: Callable[[Slot, Command], Process], done: Callable[[Slot], None]
    ) -> None:
        self.root = slot.root
        self._slot, self._commit, self._start, self._done = slot, commit, start, done
        self._released = False
        self._left: dict[str, int] = {}

    def start(self, command: Command) -> Process:
        return self._start(self._slot, command)

    def collect(self) -> Harvest:
        return self._slot.collect(self._commit)

    def vacate(self) -> None:
        """Call after `collect`. The work is saved, but the slot stays with whatever still runs in it."""
        self._left = self._slot.traces()
        self._slot.expect_writes()
        (self._slot.folder / _LEASE).unlink(missing_ok=True)

    def disturbed(self) -> bool:
        """Whether anything was written since `vacate`. Nothing may write until the next lease."""
        try:
            return self._slot.traces() != self._left
        except SuperviseError:
            return True

    def release(self) -> None:
        if not self._released:  # by a second call, the slot may be another task's
            self._released = True
            (self._slot.folder / _LEASE).unlink(missing_ok=True)
            self._done(self._slot)


@dataclass
class CopyLeftover:
    repo: Repository
    folder: Path
    label: str
    commit: str

    def collect(self) -> Harvest:
        with contextlib.closing(Source(self.repo)) as source:
            return Slot(source, self.folder).collect(self.commit)

    def release(self) -> None:
        (self.folder / _LEASE).unlink(missing_ok=True)


def copy_leftovers(repo: Repository) -> list[Leftover]:
    leases = ((folder, load_json(folder / _LEASE)) for folder in _slot_folders(workspaces_dir(repo) / "copy"))
    return [CopyLeftover(repo, folder, lease["label"], lease["commit"]) for folder, lease in leases if lease]


def remove_copies(repo: Repository) -> None:
    """All but leftovers."""
    for path in (workspaces_dir(repo) / "copy").glob("*"):
        if not (path / _LEASE).exists():
            # First the mark that it is sound, in case we are killed half-way.
            for part in (*path.glob("sound-*"), path):
                remove_tree(part)


def _slot_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.name.isdigit())


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "free some space, or set XDG_CACHE_HOME to a directory on another disk"
        raise SuperviseError(f"cannot prepare a workspace: {error}", hint) from error
