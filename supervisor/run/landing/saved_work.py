"""From what the journal and the refs hold of a task, to an arrival that the machine can work on."""

import contextlib
import copy
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import msgspec

from boundary.ownership import Ownership
from boundary.problems import InvalidInput
from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.commits import stamped_commits
from supervisor.git.entries import Entry, diff_trees
from supervisor.git.objects import Objects
from supervisor.git.refs import ROOT, run_branch, tip_ref
from supervisor.git.repository import Repository
from supervisor.git.trees import Conflict, apply
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.run.attempts import saving
from supervisor.run.landing.stranded import require_as_left
from supervisor.run.machine.events import Arrival, Key, Result, StoredRun, Target
from supervisor.run.machine.turns import has_claim
from supervisor.run.workload import load


def stored_run(journal: Journal, run: RunRecord) -> StoredRun:
    return StoredRun(run, {task.id: task for task in journal.tasks(run.id)})


def target_of(
    run: RunRecord, check: str | None, landing: str | None = None, named: Mapping[str, str] | None = None
) -> Target:
    """Where the run's work goes. A `landing` outside the run has a ref of its own, by that name."""
    asked = run.invocation
    may_create = asked.branch is not None or run.target == run_branch(run.id)
    return Target(
        run.id,
        None if run.kind == "compare" else run.target,
        check if asked.check is None else asked.check or None,
        f"{ROOT}/{run.id}/landings/{landing}" if landing else tip_ref(run.id),
        run.base,
        may_create,
        brings_base=may_create and asked.base is not None and not run.has_delivered,
        per_task=run.has_own_branches,
        named_checks=tuple(named.items()) if named and asked.check is None else (),
    )


@dataclass
class SavedWork:
    repo: Repository
    objects: Objects
    journal: Journal
    ownership: Ownership

    def __post_init__(self) -> None:
        self._files: dict[str, dict[str, Task]] = {}

    def target_of(self, run: RunRecord, landing: str | None = None) -> Target:
        """With the checks that this supervisor read."""
        spec = self.ownership.spec
        return target_of(run, spec.check, landing, {name: check.run for name, check in spec.checks.items()})

    def head_of(self, target: Target) -> str:
        head = self.repo.lookup(f"refs/heads/{target.branch}")
        is_behind = head and target.brings_base and self.repo.is_ancestor(head, target.base)
        return head if head and not is_behind else target.base

    def work_in(self, tip: str, stored: StoredRun, among: Iterable[TaskRecord], target: Target) -> set[Key]:
        """The tasks whose work `tip` has: as their commit, as an amended or rebased one, or squashed."""
        run, git = stored.run, self.repo.git
        stamped = cache(lambda: {it.stamp.task for it in stamped_commits(git, run.id, tip, run.base)})

        def is_there(task: TaskRecord) -> bool:
            if task.state != "landed" or (run.has_own_branches and target.branch == run.target):
                return task.state in ("landed", "unchanged")
            if task.id in stamped():
                return True
            if not task.commit or not self.repo.lookup(task.commit):
                return False
            tree = self.objects.tree_of(tip)
            with contextlib.suppress(Conflict):
                if apply(self.objects, tree, self.commit_entries(task.commit)) == tree:
                    return True
            return self.repo.is_ancestor(task.commit, tip)

        return {(run.id, task.id) for task in among if is_there(task)}

    def lost_need(
        self, target: Target, head: str, keys: Collection[Key], suspects: set[Key]
    ) -> tuple[str, str] | None:
        """One of `keys`, with one of `suspects` that it needs and whose work `head` lacks."""
        for name in {run for run, _ in suspects} & {run for run, _ in keys}:
            run, records = stored = stored_run(self.journal, self.journal.find_run(name))
            lost = {key for key in suspects if key[0] == name and key[1] in records}
            lost -= self.work_in(head, stored, (records[task] for _, task in lost), target)
            tasks = (self.task_of(run, records[task]) for owner, task in keys if owner == name)
            for task in filter(None, tasks):
                for need in task.needs:
                    if (name, need) in lost:
                        return task.id, need
        return None

    def commit_entries(self, commit: str) -> list[Entry]:
        return diff_trees(self.repo.git, f"{commit}^", commit)

    def held_paths(self, record: TaskRecord, with_claim: bool) -> set[str]:
        """What the task's work changes and could not merge, or else claims, if that work awaits review."""
        commit = record.holds[-1].commit if record.state == "held" else None
        holds_files = not record.merges or (with_claim and has_claim(record))
        if not commit or not holds_files or not self.repo.lookup(commit):
            return set()
        paths = (entry.path for entry in self.commit_entries(commit))
        return {path for path in paths if record.merges or path not in self.ownership.merge}

    def result_of(self, run: str, record: TaskRecord, commit: str, needs: tuple[str, ...] = ()) -> Result:
        """A commit with a task's work, such as one that has landed once, as work to land."""
        entries, message = self.commit_entries(commit), self.objects.message_of(commit)
        return Result((run, record.id), 0, entries, message, commit, "", needs, record.merges)

    def task_of(self, run: RunRecord, record: TaskRecord) -> Task | None:
        """The task as it was given. Version 0.1.0 did not store that, so its file is asked."""
        scope = record.scope.load().within(self.ownership)
        if record.definition:
            return replace(record.definition.load(record.id, scope), pool=record.pool)
        if run.id not in self._files:
            self._files[run.id] = {}
            with contextlib.suppress(InvalidInput, SuperviseError):
                self._files[run.id] = {
                    task.id: task for task in load(self.repo, run.invocation).workload.tasks
                }
        task = self._files[run.id].get(record.id)
        return replace(task, scope=scope) if task and task.title == record.title else None

    def arrival(self, stored: StoredRun, record: TaskRecord, task: Task | None, with_work: bool) -> Arrival:
        """`with_work` takes up its last attempt's saved work, which is judged again by today's owners."""
        needs = tuple(need for need in task.needs if need in stored.tasks) if task else ()
        if record.waives_needs:
            needs = ()
        arrival = Arrival(stored, record.id, task, needs=needs)
        if with_work and record.last and record.last.saved:
            attempt = arrival.attempt = copy.copy(record.last)
            commit = self.repo.resolve(record.last.saved)
            entries = diff_trees(self.repo.git, attempt.base, commit)
            task = task or Task(record.id, record.scope.load().within(self.ownership))
            saving.judge_attempt(self.ownership, stored.run, task.scope, attempt, [e.change for e in entries])
            arrival.outcome = saving.outcome_of(
                self.objects, self.ownership, stored.run.id, record, attempt, entries, commit, task
            )
            if attempt.by_hand and task.gates and isinstance(arrival.outcome, Result):
                arrival.outcome = msgspec.structs.replace(arrival.outcome, gated_by=task)
        return arrival

    def landed_before(self, stored: StoredRun, record: TaskRecord) -> Arrival:
        """For a task whose commit passed the check once, and is not on the branch."""
        arrival = self.arrival(stored, record, self.task_of(stored.run, record), with_work=False)
        arrival.outcome = self.result_of(stored.run.id, record, record.commit or "", arrival.needs)
        arrival.attempt = record.last and copy.copy(record.last)
        return arrival

    def undelivered(self, stored: StoredRun) -> list[TaskRecord]:
        """In the order in which they landed."""
        run = stored.run
        tasks = [task for task in stored.tasks.values() if run.has_yet_to_deliver(task)]
        commits = stamped_commits(self.repo.git, run.id, run.head, run.base) if tasks else []
        order = {commit.stamp.task: place for place, commit in enumerate(commits)}
        return sorted(tasks, key=lambda task: order.get(task.id, len(order)))

    def rests_on(self, arrival: Arrival, target: Target, tip: str, paths: Collection[str]) -> list[Arrival]:
        """Its run's undelivered work that it needs, or on whose changes to `paths` it was built."""
        stored, found = arrival.stored, []
        needs, paths = set(arrival.needs), set(paths)
        earlier = self.undelivered(stored) if stored.run.state != "abandoned" else []
        there = self.work_in(tip, stored, earlier, target)
        base = last.base if (last := stored.tasks[arrival.id].last) else tip
        for record in reversed(earlier):
            if (stored.run.id, record.id) in there or record.id == arrival.id:
                continue
            changed = {entry.path for entry in self.commit_entries(record.commit or "")}
            if record.id in needs or (changed & paths and self.repo.is_ancestor(record.commit or "", base)):
                found.append(self.landed_before(stored, record))
                needs, paths = needs | set(found[-1].needs), paths | changed
        if found:
            require_as_left(self.repo, stored)
        return found[::-1]
