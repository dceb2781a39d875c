"""`shared` isolation: a wave of children edits the one working tree, and is judged at a barrier.

To the loop this is a limit on what may start, and a kind of workspace whose `collect` waits for the wave.
"""

import threading
import time
from collections.abc import Callable
from functools import partial

from boundary.ownership import Ownership
from boundary.verdict import judge
from boundary.words import abridged, count
from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.branches import fast_forward
from supervisor.git.commits import stamped_commits
from supervisor.journal.records import RunRecord
from supervisor.processes.protocol import Command, Process
from supervisor.run.limits import Limit
from supervisor.run.results import Fate, parse_label
from supervisor.workspaces.protocol import Changes, Request, Workspace
from supervisor.workspaces.shared import SharedTree, SoleUse, Sweep

BLIND_SPOT = (
    "children share your working tree, so do not edit it until the run ends. A child that writes in the "
    "scope of another in its wave, to ignored files, or outside the checkout goes unseen"
)
CHECK_IN_PLACE = (
    "the check runs in your working tree, so it also sees ignored files: your old build output, and those "
    "that children write. It may pass where a fresh clone would fail"
)
_STOP_PATIENCE = 10.0  # seconds; by then an interrupted child has been killed


class _Wave:
    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        #: Members whose child may still write.
        self.editing: set[str] = set()
        self.labels: list[str] = []
        #: Members whose child did not exit with 0.
        self.failed: set[str] = set()
        #: The topmost ignored paths when it began.
        self.ignored: set[str] = set()
        self.closed = False
        self.outcome: dict[str, Changes] | Exception | None = None


class Waves(Limit):
    name = "shared"
    lent = ()  # the user's own files cannot be withheld

    def __init__(
        self,
        tree: SharedTree,
        run: RunRecord,
        ownership: Ownership,
        builds_in: Callable[[Task], set[str]],
    ) -> None:
        self._tree, self._run, self._ownership = tree, run, ownership
        self._builds_in = builds_in
        self._changed = threading.Condition()
        self._tree_lock = threading.Lock()
        self._wave = _Wave()
        self._unsettled: set[str] = set()
        #: Members of a rejected wave. Alone, each shows whether it was the one.
        self._suspects: set[str] = set()
        self._shared_builds: set[str] = set()
        self._new_ignored: set[str] = set()
        self._give_up_at = float("inf")
        self._error: Exception | None = None

    def admits(self, task: Task) -> bool:
        """Also enrols the task, lest the wave end meanwhile; so this limit must be asked last."""
        with self._changed:
            if not self._unsettled:
                self._wave = _Wave()
            if not self._is_open_to(task):
                return False
            if shared := self._builds_shared_with(task):
                self._shared_builds |= shared
                return False
            self._wave.tasks[task.id] = task
            self._wave.editing.add(task.id)
            self._unsettled.add(task.id)
            return True

    def would_admit(self, task: Task) -> bool:
        with self._changed:
            return not self._unsettled or (self._is_open_to(task) and not self._builds_shared_with(task))

    def _is_open_to(self, task: Task) -> bool:
        wave = self._wave
        if wave.closed or not self._unsettled <= wave.tasks.keys():
            return False
        return not wave.tasks or self._suspects.isdisjoint([task.id, *wave.tasks])

    def _builds_shared_with(self, task: Task) -> set[str]:
        return self._builds_in(task) & set().union(*map(self._builds_in, self._wave.tasks.values()))

    def decided(self, task: Task, fate: Fate) -> None:
        with self._changed:
            self._wave.editing.discard(task.id)  # if it failed before it had the tree
            (self._unsettled.add if fate.result else self._unsettled.discard)(task.id)
            self._changed.notify_all()

    def holds_back_landing(self, children: int) -> bool:
        return children > 0

    def prepare(self, base: str) -> list[str]:
        self._tree.prepare()
        return [BLIND_SPOT] + [CHECK_IN_PLACE] * bool(self._run.check)

    def lease(self, request: Request) -> Workspace:
        if self._error:  # the tree still holds that wave's work
            raise self._error
        if request.label is None:
            return SoleUse(self._tree, request)
        wave = self._wave
        with self._tree_lock:
            if not wave.labels:
                self._catch_up(request.commit)
                self._tree.hold(request)
                wave.ignored = self._tree.ignored()
            wave.labels.append(request.label)
            self._tree.mark(wave.labels)
        return _Member(self._tree, partial(self._await_barrier, wave, parse_label(request.label)[2]))

    def _catch_up(self, commit: str) -> None:
        """Brings the branch to what has landed, so that `git diff` shows children their own wave only."""
        repo, run = self._tree.repo, self._run
        head = repo.lookup(f"refs/heads/{run.target}")
        if run.kind != "compare" and head and commit == run.head:
            own = stamped_commits(repo.git, run.id, commit, head)
            if own and own[0].parent == head:
                fast_forward(repo, run.target, head, commit)  # if it cannot, the run's end says why

    def _await_barrier(self, wave: _Wave, name: str, failed: bool) -> Changes:
        with self._changed:
            if failed:
                wave.failed.add(name)
            wave.editing.discard(name)
            self._changed.notify_all()
            while wave.editing and time.monotonic() < self._give_up_at:
                self._changed.wait(1)
            wave.closed = True
        with self._tree_lock:
            if wave.outcome is None:
                try:
                    wave.outcome = self._share_out(wave, self._tree.sweep())
                    self._new_ignored |= self._tree.ignored() - wave.ignored
                except (SuperviseError, OSError) as error:
                    wave.outcome = self._error = error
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
            name: {
                v.path for v in judge(changes, task.scope, self._ownership, self._run.config_files).violations
            }
            for name, task in wave.tasks.items()
        }
        strays = set.intersection(*outside.values())
        faults = [
            *sweep.git_state,
            *([f"changed {count(len(strays), 'path')} out of scope"] if strays else []),
        ]
        rejection = None
        if faults:
            self._suspects.update(wave.tasks)
            who = f"a child of its wave of {len(wave.tasks)}" if len(wave.tasks) > 1 else "it"
            rejection = f"{who} {', and '.join(faults)}; that was saved and undone"
        elif wave.failed and (
            mixed := [change.path for change in changes if change.path in self._ownership.merge]
        ):
            self._suspects.update(wave.tasks)
            rejection = f"{min(wave.failed)} of its wave failed, and may have edited {abridged(mixed)} too"
        shares = {}
        for name in wave.tasks:
            others = outside[name] - strays
            unlandable = [item for item in whole.unlandable if item[0].path not in others]
            entries = [entry for entry in whole.entries if entry.path not in others]
            salvage = whole.salvage if unlandable else None
            why = rejection if faults or name not in wave.failed else None
            shares[name] = Changes(
                entries, unlandable, salvage, whole.aside, whole.notes, why, in_place=False
            )
        return shares

    def interrupt(self) -> None:
        self._tree.interrupt()
        self._give_up_at = min(self._give_up_at, time.monotonic() + _STOP_PATIENCE)

    def close(self) -> list[str]:
        self._tree.close()
        notes = {
            "tasks that share {} ran in separate waves": self._shared_builds,
            "new ignored files did not land, and stay in your tree: {}": self._new_ignored,
            "left as found, since nothing shows that a child changed it: {}": self._tree.unexplained,
        }
        return self._tree.warnings + [
            note.format(abridged(sorted(names))) for note, names in notes.items() if names
        ]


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
