"""The overlay workspaces of one run."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import msgspec

from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.repository import Repository
from supervisor.git.tracked import parents
from supervisor.processes.confinement import Bind, Confinement, Overlay
from supervisor.processes.launcher import Launcher
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces.files import try_lock
from supervisor.workspaces.overlay.delta import Delta
from supervisor.workspaces.overlay.frozen import Frozen
from supervisor.workspaces.overlay.leftovers import sweep_slots
from supervisor.workspaces.overlay.mask import Mask
from supervisor.workspaces.overlay.probe import overlay_obstacle, unmapped_complaint
from supervisor.workspaces.overlay.seeds import seed
from supervisor.workspaces.overlay.setups import SetupLayer, SetupLayers
from supervisor.workspaces.overlay.slot import OverlaySlot, WorkLabel, overlay_dir
from supervisor.workspaces.places import guard, scratch_dir, workspaces_dir
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspace
from supervisor.workspaces.setup import private_setup
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.toolchains import overlay_variables


@contextlib.contextmanager
def _disk_errors(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = f"check that {state} is writable and that its disk has room"
        raise SuperviseError(f"cannot prepare a workspace: {error}", hint) from error


class _Ground(msgspec.Struct):
    """The layers and services that all workspaces of a run share."""

    source: WorkspaceSource
    launcher: Launcher
    state: Path
    scratch: Path
    frozen: Frozen
    mask: Mask
    setups: SetupLayers
    #: The directories above the user's ignored files.
    lenders: set[str]
    idle: list[tuple[OverlaySlot, Delta]]

    def confinement(
        self, slot: OverlaySlot, setup: SetupLayer | None, delta: Delta, withheld: tuple[str, ...]
    ) -> Confinement:
        repo = self.source.repo
        self.mask.refresh()
        slot.scratch.mkdir(exist_ok=True)
        work = Path(tempfile.mkdtemp(dir=slot.scratch))  # a volatile mount spoils its own for the next
        made = [setup.files] if setup else []
        lower = [delta.directory, *made, self.frozen.export.directory, *self.mask.layers(withheld)]
        outside = [] if repo.common_dir.is_relative_to(repo.root) else [repo.common_dir]
        return Confinement(
            [
                Bind(repo.common_dir / "objects", self.state / "objects"),
                *(Bind(folder, folder) for folder in outside),
                Overlay(repo.root, lower, slot.upper, work),
                *guard(self.scratch),
            ]
        )


class _Overlay:
    def __init__(
        self, ground: _Ground, slot: OverlaySlot, delta: Delta, request: Request, setup: SetupLayer | None
    ):
        self.root = ground.source.repo.root
        self.slot = slot
        self._ground, self._delta, self._request, self._setup = ground, delta, request, setup
        self._process: Process | None = None
        self._released = False

    def start(self, command: Command) -> Process:
        self._quiesce()
        with _disk_errors(self._ground.state):
            confinement = self._ground.confinement(
                self.slot, self._setup, self._delta, self._request.withheld
            )
        self._process = self._ground.launcher.start(command, self.root, confinement)
        return self._process

    def collect(self) -> Changes:
        return self.slot.collect(self._ground.source, self._request.commit, self._setup)

    def release(self) -> None:
        if not self._released:
            self._quiesce()
            self._released = True
            self.slot.wipe()
            if self._setup and self._request.fresh:
                self._ground.setups.take_back(self._setup)
            self._ground.idle.append((self.slot, self._delta))

    def _quiesce(self) -> None:
        """Ends the running command, since an upper layer bears one mount at a time."""
        if self._process:
            self._process.stop()
            with contextlib.suppress(SuperviseError):  # whoever waited for it has been told
                self._process.wait()
            self._process = None


class OverlayWorkspaces:
    name = "overlay"

    def __init__(self, repo: Repository, setup: str | None, timeout: float | None = None) -> None:
        self._source = WorkspaceSource(repo)
        self._state = overlay_dir(workspaces_dir(repo))
        self._frozen = Frozen(self._source, self._state / "frozen")
        self._setup = private_setup(self._source, setup, timeout)
        variables = overlay_variables(self._source.projects)
        self._launcher = Launcher(clean_environment() | variables, repo.marker)
        self._setups = SetupLayers(self._state / "setups", self._source.tracked)
        self._interrupted = threading.Event()
        self._locks: list[int] = []  # on the state, then on each slot, to show that they are live
        self._ground: _Ground | None = None

    @property
    def lent(self) -> Sequence[str]:
        return self._source.user.ignored

    def obstacle(self) -> str | None:
        """Why overlays cannot work here, if so. It tries the run's own launcher, which is slow to start."""
        return overlay_obstacle(self._source.repo, self._launcher)

    def prepare(self, base: str) -> list[str]:
        source, state = self._source, self._state
        with _disk_errors(state), ThreadPoolExecutor(1) as pool:
            for name in ("objects", "slots", "setups"):
                (state / name).mkdir(parents=True, exist_ok=True)
            self._lock(state)
            listing = pool.submit(lambda: source.user.ignored)
            sweep_slots(state)
            source.fetch(base)
            self._frozen.update(base)
            ignored = listing.result()
            mask = Mask(source.repo.root, state / "mask", ignored)
        lenders = {parent for path in ignored for parent in parents(path)}
        self._ground = _Ground(
            source,
            self._launcher,
            state,
            scratch_dir(source.repo),
            self._frozen,
            mask,
            self._setups,
            lenders,
            [],
        )
        return source.warnings(base) + [unmapped_complaint(path) for path in mask.unwritable[:1]]

    def lease(self, request: Request) -> Workspace:
        with _disk_errors(self._state):
            return self._open(request, self._setup_layer(request))

    def hide(self, paths: Iterable[str]) -> None:
        if self._ground:
            with _disk_errors(self._state):
                self._ground.mask.hide(paths)

    def interrupt(self) -> None:
        self._interrupted.set()
        self._launcher.interrupt()

    def close(self) -> list[str]:
        self._interrupted.set()
        self._launcher.close()
        self._frozen.close()
        if self._ground:
            self._ground.mask.close()
        try:
            if self._locks:
                self._setups.trim(sweep_slots(self._state))
        except OSError as error:
            return [f"cannot tidy {self._state} ({error.strerror}); `supervise clean` tries again"]
        finally:
            self._source.close()
            while self._locks:
                os.close(self._locks.pop())
        return []

    def _lock(self, folder: Path) -> None:
        lock = try_lock(folder)
        if lock is None:
            raise SuperviseError("another command is using this checkout's workspaces", "wait for it to end")
        self._locks.append(lock)

    def _setup_layer(self, request: Request) -> SetupLayer | None:
        if not (setup := self._setup):
            return None
        key, commit = setup.key(request), request.setup_for or request.commit

        def run(files: Path) -> None:
            workspace = self._open(replace(request, commit=commit, label=None, scope=()), None)
            try:
                setup.run(key, workspace.start, request)
                self._check_interrupt()  # a setup that was stopped may still exit 0
                files.parent.mkdir()
                workspace.slot.upper.rename(files)
            except SetupFailed:
                self._check_interrupt()
                raise
            finally:
                workspace.release()

        if not request.fresh:
            return self._setups.get(key, commit, run)
        purpose = (commit, request.withheld) if request.shares_setup else key
        return self._setups.lend(purpose, key, commit, run)

    def _check_interrupt(self) -> None:
        if self._interrupted.is_set():
            raise Interrupted

    def _open(self, request: Request, setup: SetupLayer | None) -> _Overlay:
        self._check_interrupt()
        ground, commit = self._ground, request.commit
        assert ground, "prepare comes first"
        try:
            slot, delta = ground.idle.pop()
        except IndexError:
            slot = OverlaySlot(Path(tempfile.mkdtemp(dir=self._state / "slots", prefix="")))
            self._lock(slot.folder)
            delta = Delta(ground.frozen.export, slot.folder / "delta", ground.lenders)
        workspace = _Overlay(ground, slot, delta, request, setup)
        try:
            if request.fresh:
                ground.frozen.mend()
                delta.forget()
            delta.move(commit, setup)
            self._source.write_git_dir(slot.upper / ".git", request, self._state / "objects")
            if request.scope:
                seed(slot.upper, request.scope, self._source.tracked, commit, delta, ground.mask, setup)
            if request.label is not None:
                slot.write_claim(WorkLabel(request.label, commit, setup.folder.name if setup else None))
        except BaseException:
            workspace.release()
            raise
        return workspace
