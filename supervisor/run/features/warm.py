"""A run's warm workers. A process keeps the mounts it started with, so each stays in one copy workspace."""

import contextlib
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, cast

from boundary.ownership import OwnershipSpec
from supervisor.agents.mailbox.setup import Mailbox
from supervisor.gateway.front import Lane
from supervisor.git.repository import Repository
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces.protocol import Changes, Request, Workspace, Workspaces

if TYPE_CHECKING:
    from supervisor.agents.acp.worker import Worker
    from supervisor.workspaces.copy.pool import CopyWorkspace, CopyWorkspaces

Program = tuple[str, ...]
#: A task's name, and the number of one of its attempts.
AttemptKey = tuple[str, int | None]
#: Programs keep every conversation in memory.
_MOST_TURNS = 50


class WorkerSlot:
    """A workspace, with the worker that lives in it once a child has started one."""

    def __init__(self, program: Program, workspace: Workspace, done: "Callable[[WorkerSlot], None]") -> None:
        self.program, self.workspace, self.root = program, workspace, workspace.root
        self.worker: Worker | None = None
        #: The last task's, whose URL the worker keeps.
        self.lane: Lane | None = None
        #: The worker's, which all of its tasks use in turn.
        self.mailbox: Mailbox | None = None
        #: The session that each attempt had on the worker, until a later attempt has gone on in it.
        self.sessions: dict[AttemptKey, str] = {}
        #: What the worker holds for as long as it lives.
        self.resources = contextlib.ExitStack()
        #: Why the last worker here was ended, until a child has noted it.
        self.replaced: str | None = None
        self._done = done

    def scratch(self, parent: Path) -> Path:
        folder = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
        return Path(self.resources.enter_context(folder))

    def start(self, command: Command) -> Process:
        return self.workspace.start(command)

    def collect(self) -> Changes:
        # One that was told to stop has woken from its pause.
        if not _is_copy(self.workspace) or (self.worker and self.worker.retire_reason):
            self.dismiss()
        return self.workspace.collect()

    def release(self) -> None:
        self._done(self)

    def dismiss(self, why: str | None = None) -> None:
        worker, self.worker, self.lane, self.replaced = self.worker, None, None, why
        self.sessions.clear()
        self.mailbox = None
        if worker:
            worker.close()
        self.resources.close()


class Workers:
    """Safe from any thread. A worker is started only when none for its program is idle."""

    def __init__(self, repo: Repository, workspaces: Workspaces, spec: OwnershipSpec) -> None:
        self._repo, self._workspaces, self._spec = repo, workspaces, spec
        self._copies = cast("CopyWorkspaces", workspaces) if workspaces.name == "copy" else None
        self._idle: list[WorkerSlot] = []
        self._all: set[WorkerSlot] = set()
        self._lock = threading.Lock()

    def prepare(self, base: str) -> list[str]:
        """Needed only if some task has an `acp` agent. Returns what to tell the user."""
        if self._copies:
            return []
        if self._workspaces.name != "overlay":
            return ["without workspaces of their own, acp agents start anew for each task"]
        from supervisor.workspaces.copy.pool import CopyWorkspaces

        self._copies = CopyWorkspaces(self._repo, self._spec.setup, self._spec.timeout)
        note = "warm agents use copy workspaces, since a running process cannot move to a new overlay"
        return [note, *self._copies.prepare(base)]

    def lease(self, program: Program, request: Request, continued: AttemptKey) -> WorkerSlot:
        """Of the idle workers, the one that served the `continued` attempt; else the last to fall idle."""
        with self._lock:
            fitting = (idle for idle in reversed(self._idle) if idle.program == program)
            if slot := max(fitting, key=lambda idle: continued in idle.sessions, default=None):
                self._idle.remove(slot)
        if slot:
            try:
                self._renew(slot, request)
            except BaseException:
                self._retire(slot)
                raise
            return slot
        slot = WorkerSlot(program, (self._copies or self._workspaces).lease(request), self._take_back)
        with self._lock:
            self._all.add(slot)
        return slot

    def interrupt(self) -> None:
        if self._copies:
            self._copies.interrupt()

    def close(self) -> list[str]:
        with self._lock:
            slots = list(self._all)
        for slot in slots:
            slot.dismiss()
        return self._copies.close() if self._copies and self._copies is not self._workspaces else []

    def _renew(self, slot: WorkerSlot, request: Request) -> None:
        worker, workspace = slot.worker, slot.workspace
        assert worker and self._copies and _is_copy(workspace)
        worker.freeze()
        if retire_reason := worker.retire_reason or (
            "it wrote after its turn had ended" if workspace.disturbed() else None
        ):
            slot.dismiss(retire_reason)
        before = _identity(slot.root)
        slot.workspace = self._copies.lease(request, again=workspace)
        if slot.worker and _identity(slot.root) != before:
            slot.dismiss("its workspace had to be built anew")

    def _take_back(self, slot: WorkerSlot) -> None:
        worker, workspace = slot.worker, slot.workspace
        if not worker or worker.retire_reason or worker.turns >= _MOST_TURNS or not _is_copy(workspace):
            self._retire(slot)
            return
        workspace.vacate()
        # So that anything it still means to write is written while no task can be blamed.
        worker.thaw()
        with self._lock:
            self._idle.append(slot)

    def _retire(self, slot: WorkerSlot) -> None:
        slot.dismiss()
        slot.workspace.release()
        with self._lock:
            self._all.discard(slot)


def _is_copy(workspace: Workspace) -> "TypeGuard[CopyWorkspace]":
    from supervisor.workspaces.copy.pool import CopyWorkspace  # slow to import, and every run loads this file

    return isinstance(workspace, CopyWorkspace)


def _identity(root: Path) -> int | None:
    return root.stat().st_ino if root.is_dir() else None
