"""`shared` isolation: a wave of children edits the one working tree, and is judged when all have ended."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from boundary.ownership import Ownership
from boundary.verdict import Scope, judge
from boundary.words import abridged, count
from supervisor.errors import SuperviseError
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.records import RunRecord
from supervisor.processes.protocol import Command, Process
from supervisor.run.machine.events import Target
from supervisor.run.machine.state import Feature, LiveTask, MachineState
from supervisor.workspaces.protocol import Changes, Request, Workspace, parse_label
from supervisor.workspaces.shared import SharedTree, SoleUse, Sweep

BLIND_SPOT = (
    "agents share your working tree, so do not edit it until the run ends. An agent that writes in the "
    "scope of another in its wave, to ignored files, or outside the checkout goes unseen"
)
CHECK_IN_PLACE = (
    "the check runs in your working tree, so it also sees ignored files: your old build output, and those "
    "that agents write. It may pass where a fresh clone would fail"
)
_STOP_PATIENCE = 10.0  # seconds; by then an interrupted child has been killed


def require_checkout(repo: Repository, target: Target, base: str | None) -> None:
    if target.branch and (target.may_create or base):
        hint = "switch to the branch that you mean, or take another --isolation"
        raise SuperviseError("shared isolation works in your checkout, so it has no --branch or --base", hint)
    if target.branch and repo.current_branch() != target.branch:
        raise SuperviseError(
            f"this run works in place on {target.branch}", f"run `git switch {target.branch}`"
        )


class WaveRules(Feature):
    """Which tasks may be in the tree together."""

    def __init__(self, builds_in: Callable[[Scope], set[str]]) -> None:
        self._builds_in = builds_in
        #: The wave's members with their build folders, and those of them that are still at work.
        self._wave: dict[str, set[str]] = {}
        self._running: set[str] = set()
        #: Members of a rejected wave. Alone, each shows whether it was the one.
        self._suspects: set[str] = set()

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        if not self._running:
            return None
        if len(self._running) < len(self._wave):
            return "the wave before it is being judged"
        if not self._suspects.isdisjoint([task.name, *self._wave]):
            return "each task of a rejected wave runs alone"
        shared = self._shared_builds(task)
        return f"it shares {abridged(shared)} with a task of this wave" if shared else None

    def _shared_builds(self, task: LiveTask) -> list[str]:
        return (
            sorted(self._builds_in(task.task.scope) & set().union(*self._wave.values())) if task.task else []
        )

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        if cause.state == "running" and task.task:
            self._wave = (self._wave if self._running else {}) | {task.name: self._builds_in(task.task.scope)}
            self._running.add(task.name)
        elif task.name in self._running:
            self._running.remove(task.name)
            if isinstance(cause, causes.Trespassed):
                self._suspects.update(self._wave)
            if self._running:
                return
            for other in state.schedule.short_of_slots(0, lambda name: True):
                if shared := self._shared_builds(state.tasks[other.id]):
                    state.note(f"tasks that share {abridged(shared)} ran in separate waves")


class _Wave:
    def __init__(self) -> None:
        self.scopes: dict[str, Scope] = {}
        #: Members whose child may still write.
        self.editing: set[str] = set()
        self.labels: list[str] = []
        #: Members whose child did not exit with 0.
        self.failed: set[str] = set()
        #: The topmost ignored paths when it began.
        self.ignored: set[str] = set()
        self.outcome: dict[str, Changes] | Exception | None = None


class SharedWorkspaces:
    """The tree has one user at a time: one command, or a wave, which is open until its children end."""

    name = "shared"
    lent = ()  # the user's own files cannot be withheld

    def __init__(self, repo: Repository, objects: Objects, run: RunRecord, ownership: Ownership) -> None:
        self._tree = SharedTree(repo, objects, run.id, ownership.spec, run.config_files)
        self._run, self._ownership = run, ownership
        self._changed = threading.Condition()
        self._tree_lock = threading.Lock()
        self._user: _Wave | Request | None = None
        self._new_ignored: set[str] = set()
        self._give_up_at = float("inf")
        self._error: Exception | None = None

    def prepare(self, base: str) -> list[str]:
        self._tree.prepare()
        return [BLIND_SPOT, CHECK_IN_PLACE] if self._run.is_checked else [BLIND_SPOT]

    def lease(self, request: Request) -> Workspace:
        name = request.label or ""
        with self._changed:
            self._changed.wait_for(lambda: not self._user or (name and getattr(self._user, "editing", None)))
            if self._error:  # the tree still holds that wave's work
                raise self._error
            wave = self._user = self._user or (_Wave() if name else request)
            if isinstance(wave, _Wave):
                wave.scopes[name] = request.judged_by or Scope()
                wave.editing.add(name)
        try:
            if not isinstance(wave, _Wave):
                return _Alone(self._tree, request, self._vacate)
            with self._tree_lock:
                if not wave.labels:
                    self._tree.hold(request)
                    wave.ignored = self._tree.ignored()
                wave.labels.append(name)
                self._tree.mark(wave.labels)
        except BaseException:
            with self._changed:
                if isinstance(wave, _Wave):
                    del wave.scopes[name]
                    wave.editing.remove(name)
                    self._changed.notify_all()
                if not isinstance(wave, _Wave) or not wave.scopes:
                    self._vacate()
            raise
        return _Member(self._tree, partial(self._await_barrier, wave, name))

    def _vacate(self) -> None:
        with self._changed:
            self._user = None
            self._changed.notify_all()

    def _await_barrier(self, wave: _Wave, name: str, failed: bool) -> Changes:
        with self._changed:
            if failed:
                wave.failed.add(name)
            wave.editing.discard(name)
            self._changed.notify_all()
            while wave.editing and time.monotonic() < self._give_up_at:
                self._changed.wait(1)
        with self._tree_lock:
            if wave.outcome is None:
                try:
                    wave.outcome = self._share_out(wave, self._tree.sweep())
                    self._new_ignored |= self._tree.ignored() - wave.ignored
                except (SuperviseError, OSError) as error:
                    wave.outcome = self._error = error
                finally:
                    self._vacate()
        if isinstance(wave.outcome, Exception):
            raise wave.outcome
        return wave.outcome[name]

    def _share_out(self, wave: _Wave, sweep: Sweep) -> dict[str, Changes]:
        """Each member gets the changes in its scope, and all of them get those in nobody's.

        All get an edit to a merge path too. It lands with the first, and is already there for the rest.
        """
        whole = sweep.changes
        changes = [entry.change for entry in whole.entries] + [change for change, _ in whole.unlandable]
        outside = {
            name: {v.path for v in judge(changes, scope, self._ownership, self._run.config_files).violations}
            for name, scope in wave.scopes.items()
        }
        strays = set.intersection(*outside.values())
        faults = [
            *sweep.git_state,
            *([f"changed {count(len(strays), 'path')} out of scope"] if strays else []),
        ]
        rejection = None
        if faults:
            who = f"an agent of its wave of {len(wave.scopes)}" if len(wave.scopes) > 1 else "it"
            rejection = f"{who} {', and '.join(faults)}; that was saved and undone"
        elif wave.failed and (
            mixed := [change.path for change in changes if change.path in self._ownership.merge]
        ):
            failed = parse_label(min(wave.failed))[2]
            rejection = f"{failed} of its wave failed, and may have edited {abridged(mixed)} too"
        shares = {}
        for name in wave.scopes:
            others = outside[name] - strays
            unlandable = [item for item in whole.unlandable if item[0].path not in others]
            entries = [entry for entry in whole.entries if entry.path not in others]
            salvage = whole.salvage if unlandable else None
            why = rejection if faults or name not in wave.failed else None
            shares[name] = Changes(
                entries, unlandable, salvage, whole.aside, whole.notes, why, in_place=False
            )
        return shares

    def hide(self, paths: Iterable[str]) -> None:
        """The branch moves only between waves."""

    def interrupt(self) -> None:
        self._tree.interrupt()
        self._give_up_at = min(self._give_up_at, time.monotonic() + _STOP_PATIENCE)

    def close(self) -> list[str]:
        self._tree.close()
        notes = {
            "new ignored files did not land, and stay in your tree: {}": self._new_ignored,
            "left as found, since nothing shows that an agent changed it: {}": self._tree.unexplained,
        }
        return self._tree.warnings + [
            note.format(abridged(sorted(names))) for note, names in notes.items() if names
        ]


class _Alone(SoleUse):
    def __init__(self, tree: SharedTree, request: Request, vacate: Callable[[], None]) -> None:
        super().__init__(tree, request)
        self._vacate = vacate

    def release(self) -> None:
        try:
            super().release()
        finally:
            self._vacate()


class _Member:
    def __init__(self, tree: SharedTree, collect: Callable[[bool], Changes]) -> None:
        self._tree, self.root, self._collect = tree, tree.root, collect
        self._process: Process | None = None

    def start(self, command: Command) -> Process:
        self._process = self._tree.start(command)
        return self._process

    def collect(self) -> Changes:
        ended = self._process.wait(0) if self._process else None
        return self._collect(ended is not None and ended.status != 0)

    def release(self) -> None:
        """The barrier has reset the tree already."""
