"""`supervise open`: a person in a workspace that holds a task's work, and saving what they change there."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from boundary.weave import adds_markers
from boundary.words import abridged
from supervisor.agents.protocol import KeptConversation, Launch, Options, Site
from supervisor.agents.registry import PRESETS, obstacle
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.merging import text_of
from supervisor.git.objects import Objects
from supervisor.git.refs import delete_refs, work_ref
from supervisor.git.repository import Repository
from supervisor.git.trees import apply, file_at
from supervisor.journal.causes import UNDER_WAY
from supervisor.journal.commands import SaveEdits
from supervisor.journal.logs import new_log
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command
from supervisor.processes.terminal import attend
from supervisor.reports.snapshot import snapshot
from supervisor.reports.work import commit_so_far
from supervisor.run.asking import ask
from supervisor.run.attempts import earlier_work, saving
from supervisor.run.attempts.conversations import Conversations
from supervisor.run.attempts.earlier_work import EarlierWork
from supervisor.run.attempts.environment import refuse_children, workspace_variables
from supervisor.run.landing.saved_work import SavedWork, target_of
from supervisor.run.machine.events import StoredRun
from supervisor.run.observer import Observer
from supervisor.run.recovery import save_leftover
from supervisor.run.stopper import Stopper
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspace, work_label
from supervisor.workspaces.spare import Spare, spare_workspaces


class Visited(NamedTuple):
    #: The command's exit status, or the negative of its signal.
    status: int
    #: The task with its new attempt; or else the ref that has the changes. Neither if there are none.
    task: TaskRecord | None = None
    kept_as: str | None = None


class Visit:
    """It needs no lock, so runs come and go meanwhile."""

    def __init__(
        self, repo: Repository, objects: Objects, name: str, run: str | None, observer: Observer
    ) -> None:
        refuse_children(repo)
        self._repo, self._objects, self._observer = repo, objects, observer
        journal = Journal(repo.state_dir)
        origin, task = journal.find_task(name, run)
        now = snapshot(repo, journal, origin.id)
        self.task, self._stored = (
            now.tasks[task.position],
            StoredRun(now.run, {it.id: it for it in now.tasks}),
        )
        self._saved = SavedWork(repo, objects, journal, require_ownership(repo)[0])
        #: Whether its work is still to be decided, so that a change can be its next attempt.
        self.is_editable = self.task.state not in ("landed", *UNDER_WAY)
        self._base, self.work = self._starting_point()
        # No attempt will ever have this number, under which the changes are saved until the task has them.
        self._number = time.time_ns() // 1_000_000

    def _starting_point(self) -> tuple[str, EarlierWork | None]:
        """As for a further attempt: the newest commit of its branch, and its work on that."""
        repo, saved, task, (run, records) = self._repo, self._saved, self.task, self._stored
        target, source = target_of(run, None), task.last_saved
        if task.state == "landed" and task.commit and repo.lookup(task.commit):
            return task.commit, None
        if task.state == "running" and task.last:
            if commit := commit_so_far(repo, run.id, task, task.last):
                return task.last.base, EarlierWork(commit, self._objects.tree_of(commit), [], [])
            self._observer.noted("its agent's changes cannot be read now, so this lacks them")
        base = saved.head_of(target)
        needs = (
            [records[name] for name in task.definition.needs if name in records] if task.definition else []
        )
        if task.last and (
            target.per_task or len(saved.work_in(base, self._stored, needs, target)) < len(needs)
        ):
            base = task.last.base
        if not source or source.saved != work_ref(run.id, task.id, source.number):
            return base, None
        commit = repo.resolve(source.saved)
        return base, earlier_work.merge_into_base(
            self._objects, saved.ownership, task.merges, source, commit, base
        )

    def run(self, argv: Sequence[str] | None, stopper: Stopper, entering: Callable[[Path], None]) -> Visited:
        """Without `argv`, it runs the agent's own conversation. `entering` is told the workspace's root."""
        run, kind = self._stored.run, self._stored.run.invocation.isolation
        launching = self._conversation() if argv is None else lambda *_: contextlib.nullcontext(Launch(argv))
        isolation = "auto" if kind is None or kind == "shared" else kind
        log = self._repo.state_dir / new_log(self._repo.state_dir, run.id, f"{self.task.id} (open)")
        with spare_workspaces(self._repo, isolation, self._saved.ownership.spec, self._base) as spare:
            stopper.on_request(spare.workspaces.interrupt)
            for leftover in spare.leftovers:  # of an `open` that was killed
                spare.warnings.extend(save_leftover(self._repo, self._objects, self._saved.journal, leftover))
            for warning in spare.warnings:
                self._observer.noted(warning)
            workspace = self._lease(spare, log)
            with (
                launching(workspace, spare) as launch,
                workspace_variables(run.id, Ports(), workspace) as variables,
            ):
                entering(workspace.root)
                variables |= {**launch.env, "SUPERVISE_TASK": self.task.id}
                status = attend(Command(launch.argv, log, variables), workspace.start).status
            edits = self._save(workspace.collect())
            workspace.release()
        return self._hand_in(status, edits) if edits else Visited(status)

    def _lease(self, spare: Spare, log: Path) -> Workspace:
        label, work = work_label(self._stored.run.id, self._number, self.task.id), self.work
        request, workspace = Request(self._base, log, label, branch=self._stored.run.single_target), None
        if work and not work.conflicts:  # it may have added a dependency
            commit = make_commit(self._repo.git, work.tree, self._base, "The work to open\n")
            try:
                workspace = spare.workspaces.lease(replace(request, setup_for=commit))
            except SetupFailed as error:
                self._observer.noted(f"with this work, {error.message}; so it is set up as without it")
        workspace = workspace or spare.workspaces.lease(request)
        try:
            if work and not earlier_work.check_out(workspace, work, log):
                raise SuperviseError(f"git could not check out the work of {self.task.id}", f"see {log}")
        except (SuperviseError, Interrupted):
            workspace.release()
            raise
        return workspace

    def _conversation(self) -> Callable[[Workspace, Spare], contextlib.AbstractContextManager[Launch]]:
        task, name = self.task, self.task.id
        agent = task.definition.agent if task.definition else None
        without = "leave out --agent for a shell there"
        if not agent or not agent.preset:
            raise SuperviseError(
                f"{name} was not done by a preset, so it has no conversation to open", without
            )
        if task.state in UNDER_WAY:
            raise SuperviseError(
                f"{name} is being worked on", f"use `supervise send` or `stop`, or {without}"
            )
        kept = Conversations(self._repo, self._stored.run.id, name).newest(task.attempts)
        if not kept or not (was := kept[0].conversation):
            raise SuperviseError(
                f"no conversation of {name} is kept, as none is once a task has landed", without
            )
        if fault := obstacle(agent, self._repo.root):
            raise SuperviseError(fault.message, fault.hint)
        preset, folder = PRESETS[was.preset], kept[1]

        @contextlib.contextmanager
        def resumed(workspace: Workspace, spare: Spare) -> Iterator[Launch]:
            (scratch := spare.scratch / "agent").mkdir()
            site = Site(
                workspace.root,
                scratch,
                Path(os.devnull),
                {},
                (),
                conversation=KeptConversation(was.id, folder),
            )
            try:
                yield preset.interactive(Options(was.model), site)
            finally:  # the next attempt goes on from what was said here
                (said := spare.scratch / "said").mkdir()
                with contextlib.suppress(OSError):
                    preset.put_away(was.id, scratch, said)
                if any(said.iterdir()) and folder.exists():
                    shutil.rmtree(folder)
                    shutil.move(said, folder)

        return resumed

    def _save(self, changes: Changes) -> SaveEdits | None:
        """None if the workspace is as it was given."""
        objects, task, run, work = self._objects, self.task, self._stored.run, self.work
        tree = apply(objects, objects.tree_of(self._base), changes.entries)
        is_as_given = tree == (work.tree if work else objects.tree_of(self._base))
        if is_as_given and not (changes.message or changes.aside or changes.unlandable):
            return None
        source, now = task.last_saved or task.last, time.time()
        attempt = AttemptRecord(self._number, self._base, started=now, ended=now, by_hand=True)
        attempt.continues, attempt.summary = source.number if source else None, "edited by hand"
        attempt.conflicts, attempt.left_out = (work.conflicts, work.left_out) if work else ([], [])
        commit = saving.save(objects, run.id, task, attempt, changes)
        changed = [entry.change for entry in changes.entries] + [change for change, _ in changes.unlandable]
        ownership = self._saved.ownership
        saving.judge_attempt(ownership, run, task.scope.load().within(ownership), attempt, changed)
        if marked := [path for path in attempt.conflicts if self._has_markers(tree, path)]:
            attempt.notes.append(f"it cannot land while conflict markers are left in {abridged(marked)}")
        attempt.number = len(task.attempts) + 1
        return SaveEdits(task.id, attempt, commit, tree, run=run.id)

    def _has_markers(self, tree: str, path: str) -> bool:
        trees = self._objects.tree_of(self._base), tree
        return adds_markers(*(text_of(self._objects, file_at(self._objects, it, path)) for it in trees))

    def _hand_in(self, status: int, edits: SaveEdits) -> Visited:
        kept_as = edits.attempt.saved
        if self.is_editable:
            try:
                with contextlib.closing(Stopper()) as stopper:
                    task = ask(self._repo, edits, self._observer, stopper).tasks[0]
            except SuperviseError as error:
                self._observer.noted(error.message)
            else:
                delete_refs(self._repo.git, [work_ref(edits.run, task.id, self._number)])
                return Visited(status, task)
        for note in edits.attempt.notes:
            self._observer.noted(note)
        return Visited(status, kept_as=kept_as)
