"""What a run does for a map: the time and budget of the whole, and knowing which items are done."""

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterable
from functools import partial

from supervisor.config.placeholders import as_line
from supervisor.config.tasks import Item, Task, Workload
from supervisor.git.entries import Blob
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import file_at
from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord, RunRecord
from supervisor.run.attempts.allowance import Allowance
from supervisor.run.attempts.child import Brief
from supervisor.run.attempts.feedback import as_list
from supervisor.run.machine.events import RunAttempt
from supervisor.workspaces.protocol import Changes


class Maps:
    def __init__(self, objects: Objects, workload: Workload, to_do: Iterable[Task]) -> None:
        """A map's allowance is scaled by the items that are still to do."""
        self._objects = objects
        self._items: dict[str, Item] = {}
        self.add(workload.tasks)
        self._allowances = {
            name: Allowance(
                "map", workload.maps[name].timeout_for(size), workload.maps[name].budget_for(size)
            )
            for name, size in Counter(task.item.map for task in to_do if task.item).items()
            if name in workload.maps
        }

    def add(self, tasks: Iterable[Task]) -> None:
        self._items |= {task.id: task.item for task in tasks if task.item}

    def brief(self, job: RunAttempt) -> Brief:
        task, prompt, files, is_own = job.task, "", {}, job.name == job.task.id
        if is_own and any(name in self._items for name in (*task.needs, *task.after)):
            failed = [
                (self._items[name].path, why) for name, why in job.unlanded.items() if name in self._items
            ]
            files["SUPERVISE_FAILED_FILE"] = os.fsencode("".join(f"{as_line(path)}\n" for path, _ in failed))
            prompt = _describe(failed)
        if not (item := task.item):
            return Brief(prompt, files)
        folder = posixpath.dirname(item.output) if item.output != item.path else ""
        allowance = self._allowances.get(item.map) if is_own else None
        return Brief(prompt, files, folder, allowance, partial(self._verify, item))

    def _verify(
        self, item: Item, attempt: AttemptRecord, changes: Changes, said: causes.AnyCause | None
    ) -> causes.AnyCause | None:
        """An item is done when its output is there, whatever the child says."""
        written = next((entry for entry in changes.entries if entry.path == item.output), None)
        tree = self._objects.tree_of(attempt.base)
        output = written.new if written else file_at(self._objects, tree, item.output)
        if not _has_content(output):
            lack = "its output is empty" if output else "its output is missing"
            return (
                None
                if attempt.violations
                else causes.AttemptFailed(f"{lack} ({said.reason})" if said else lack)
            )
        # An output that was there before, as an item edited in place always is, proves nothing.
        is_new = written and item.output != item.path and attempt.continues is None
        return None if is_new else said


def is_done(repo: Repository, objects: Objects, run: RunRecord, tip: str, task: Task) -> bool:
    """Whether an item's output is there, in the commit or uncommitted in the checkout that it is for."""
    item, asked = task.item, run.invocation
    if not item or item.output == item.path or asked.redo:
        return False
    if committed := file_at(objects, objects.tree_of(tip), item.output):
        return _has_content(committed)
    on_disk = repo.root / item.output
    return not (asked.branch or asked.base) and on_disk.is_file() and on_disk.stat().st_size > 0


def _has_content(blob: Blob | None) -> bool:
    empty = (hashlib.sha1(b"blob 0\0", usedforsecurity=False), hashlib.sha256(b"blob 0\0"))
    return blob is not None and all(blob.id != digest.hexdigest() for digest in empty)


def _describe(failed: list[tuple[str, str]]) -> str:
    if not failed:
        return "\nEvery item of the map before this task has its output.\n"
    rows = as_list(f"{as_line(path)} ({as_line(why)})" for path, why in failed)
    return (
        f"\nThese items of the map before this task failed ($SUPERVISE_FAILED_FILE lists them all):\n{rows}\n"
    )
