"""Leasing slots to tasks."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.repository import Repository
from supervisor.git.tracked import within
from supervisor.processes.confinement import Confinement
from supervisor.processes.launcher import Launcher
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces import scanner
from supervisor.workspaces.copy.cloning import Cloner
from supervisor.workspaces.copy.environment import Environment
from supervisor.workspaces.copy.escapes import EscapeWatch
from supervisor.workspaces.copy.layers import CopyLayer
from supervisor.workspaces.copy.slot import LEASE, CopySlot, Lending, slot_folders
from supervisor.workspaces.files import save_json
from supervisor.workspaces.places import VARIABLE, guard, scratch_dir, workspaces_dir
from supervisor.workspaces.protocol import Changes, Request
from supervisor.workspaces.setup import private_setup
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.survey import Survey

_LARGE = 2 * 10**9


class CopyWorkspaces:
    name = "copy"
    _lending: Lending
    _environment: Environment
    _scratch: Path
    _protection: str | None

    def __init__(self, repo: Repository, setup: str | None, timeout: float | None = None) -> None:
        self._repo = repo
        self._folder = workspaces_dir(repo) / "copy"
        self._source = WorkspaceSource(repo)
        self._setup = private_setup(self._source, setup, timeout)
        self._launcher = Launcher(clean_environment(), repo.marker, private=True)
        self._confinement: Confinement | None = None
        self._watch: EscapeWatch | None = None
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._slots: dict[Path, CopySlot] = {}
        self._busy: set[Path] = set()

    @property
    def lent(self) -> Sequence[str]:
        return self._source.user.ignored

    def prepare(self, base: str) -> list[str]:
        repo, source = self._repo, self._source
        with _explained():
            self._folder.mkdir(exist_ok=True)
            source.fetch(base)
            lent = Survey(repo.root, self._folder / "lent.survey")
            lent.record_only(source.user.ignored)
            layer = CopyLayer(repo.root, scanner.load(str(lent.file)), Cloner(), self._checkpoint)
            self._lending = Lending(source.user.ignored, layer, lent.file)
            tops = frozenset(source.user.ignored)
            self._environment = Environment(
                repo,
                source.projects,
                lambda path: within(path, tops) or source.tracked.get(base, path) is not None,
            )
            protected = [repo.root, *([] if repo.common_dir.is_relative_to(repo.root) else [repo.common_dir])]
            self._scratch, self._protection = scratch_dir(repo), self._launcher.protection(protected)
            if self._protection:
                self._confinement = Confinement(protect=protected)
            else:
                self._watch = EscapeWatch(source, self._folder / "checkout.survey")
            # A filter that fails must show now, not once children run.
            request = Request(base, Path(os.devnull))
            key = self._key(request)
            slot = self._take(request, key)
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
        """A workspace for the request, in a free slot or in that of `again`.

        `again` was vacated, and is reset in place. If that fails, it is still the caller's to release.
        """
        self._checkpoint()
        key, lending = self._key(request), replace(self._lending, withheld=request.withheld)
        slot = again._slot if again else self._take(request, key)
        try:
            with _explained():
                if request.fresh:
                    slot.expect_writes()
                slot.reset(request.commit, lending, key)
                if key and slot.contents.setup_key != key:
                    slot.reset(request.setup_for or request.commit, lending, key)
                    slot.set_up(key, request, lambda: self._run_setup(slot, key, request), lending)
                    slot.reset(request.commit, lending, key)
                slot.write_git_dir(request)
                self._checkpoint()
                if request.label is not None:
                    save_json(slot.lease_file, {"label": request.label, "commit": request.commit})
        except BaseException:
            if not again:
                self._give_back(slot)
            raise
        slot.expect_writes()
        return CopyWorkspace(slot, request.commit, self._start, self._give_back)

    def hide(self, paths: Iterable[str]) -> None:
        """A copy shows nothing of the checkout."""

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

    def _key(self, request: Request) -> str | None:
        return self._setup.key(request) if self._setup else None

    def _take(self, request: Request, key: str | None) -> CopySlot:
        """The free slot that needs the least work, or else a new one."""

        def usable(folder: Path) -> bool:
            if folder in self._busy or (folder / LEASE).exists():
                return False
            if folder not in self._slots:
                self._slots[folder] = CopySlot(self._source, folder)
            # The check would throw away a result of `setup` that children can use again.
            return not (key and request.fresh and self._slots[folder].contents.setup_is_kept)

        def fitness(slot: CopySlot) -> tuple[bool, ...]:
            held = slot.contents
            same_use = held.setup_is_kept != request.fresh
            return held.setup_key == key, tuple(held.withheld) == request.withheld, same_use, slot.in_step

        with self._lock:
            folders = list(filter(usable, slot_folders(self._folder))) or [
                next(filter(usable, (self._folder / str(number) for number in itertools.count(1))))
            ]
            slot = max((self._slots[folder] for folder in folders), key=fitness)
            self._busy.add(slot.folder)
            return slot

    def _give_back(self, slot: CopySlot) -> None:
        with self._lock:
            self._busy.discard(slot.folder)

    def _start(self, slot: CopySlot, command: Command) -> Process:
        self._checkpoint()
        slot.expect_writes()
        command = replace(command, env=self._environment.variables(slot.root, command.env, command.argv))
        confinement = self._confinement
        if confinement and self._protection == "mount":
            confinement = Confinement(guard(self._scratch, slot.folder), confinement.protect)
        return self._launcher.start(command, slot.root, confinement)

    def _run_setup(self, slot: CopySlot, key: str, request: Request) -> None:
        assert self._setup
        try:
            self._setup.run(key, lambda command: self._start(slot, command), request)
        finally:
            self._checkpoint()


class CopyWorkspace:
    def __init__(
        self,
        slot: CopySlot,
        commit: str,
        start: Callable[[CopySlot, Command], Process],
        done: Callable[[CopySlot], None],
    ) -> None:
        self.root = slot.root
        self._slot, self._commit, self._start, self._done = slot, commit, start, done
        self._released = False
        self._left: dict[str, int] = {}

    def start(self, command: Command) -> Process:
        return self._start(self._slot, command)

    def collect(self) -> Changes:
        return self._slot.collect(self._commit)

    def vacate(self) -> None:
        """Ends the lease, but leaves the slot to whatever still runs in it.

        Call it after `collect`, once the work is saved.
        """
        self._left = self._slot.traces()
        self._slot.expect_writes()
        self._slot.lease_file.unlink(missing_ok=True)

    def disturbed(self) -> bool:
        """Whether anything was written since `vacate`. Nothing may write until the next lease."""
        try:
            return self._slot.traces() != self._left
        except SuperviseError:
            return True

    def release(self) -> None:
        if not self._released:  # by a second call, the slot may be another task's
            self._released = True
            self._slot.lease_file.unlink(missing_ok=True)
            self._done(self._slot)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = f"free some space, or set {VARIABLE} to a directory on another disk"
        raise SuperviseError(f"cannot prepare a workspace: {error}", hint) from error
