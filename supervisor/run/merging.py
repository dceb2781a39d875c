"""Landing the edits to `merge` paths, and sending back the work that conflicts there."""

from functools import partial

from boundary.weave import NOBODY, Weave, adds_markers
from boundary.words import abridged
from supervisor.git.commits import stamped_commits
from supervisor.git.entries import Blob, Entry, patch_head
from supervisor.git.merging import REGULAR, merge_entry
from supervisor.git.trees import Conflict, apply, file_at
from supervisor.journal.queue import REJECTED
from supervisor.journal.records import AttemptRecord
from supervisor.run.context import Context
from supervisor.run.prompt import LONGEST_DIFF
from supervisor.run.results import Fate, Result

#: How often conflicts send one task back before they count against its `retries`.
FREE_RERUNS = 10
_CONFLICTS = "conflicts with later changes to"


class Merger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._objects = context.objects
        self._paths = context.ownership.merge
        self._weaves: dict[str, Weave] = {}

    def marked(self, result: Result) -> list[str]:
        """The merge paths into which the child wrote conflict markers."""
        return [
            path
            for path, old, new in result.entries
            if path in self._paths and adds_markers(self._read(old), self._read(new))
        ]

    def apply(self, tree: str, result: Result) -> str:
        rank = self._rank(result.task)
        if self._context.ledger.tasks[result.task].approved:  # a merge would land what nobody was shown
            exact = (entry for entry in result.entries if entry.path not in self._paths)
            if moved := [
                path for path, old, new in exact if file_at(self._objects, tree, path) not in (old, new)
            ]:
                raise Conflict(moved)
        for path, old, new in result.entries:
            if path in self._paths and file_at(self._objects, tree, path) == old:
                self._weave(path).record(self._read(old), self._read(new), rank)
        return apply(self._objects, tree, result.entries, partial(self._resolve, rank))

    def fate_of(self, result: Result, conflict: Conflict) -> Fate:
        ledger = self._context.ledger
        reruns = sum(map(_conflicted, ledger.tasks[result.task].attempts))
        free = ledger.run.kind == "run" and reruns < FREE_RERUNS  # `land` has no child to run
        free &= any(path in self._paths for path in conflict.paths)
        return Fate(result.task, "failed", f"{_CONFLICTS} {abridged(conflict.paths)}", retry=True, free=free)

    def _resolve(self, rank: int, entry: Entry, ours: Blob) -> Blob | None:
        path, base, theirs = entry
        if path not in self._paths:
            return merge_entry(self._objects, entry, ours)
        if not theirs or not {blob.mode for blob in (base, ours, theirs) if blob} <= REGULAR:
            return None
        if not base and ours.mode != theirs.mode:
            return None
        mode = ours.mode if base and theirs.mode == base.mode else theirs.mode
        data = self._weave(path).merge(self._read(base), self._read(ours), self._read(theirs), rank)
        if data is None:
            # A binary file can still take a new mode from one side and new content from the other.
            same = base and len({base.id, ours.id, theirs.id}) < 3
            return merge_entry(self._objects, entry, ours) if same else None
        return Blob(mode, self._objects.write_blob(data))

    def _weave(self, path: str) -> Weave:
        """A resumed run learns from its commits which task wrote what."""
        if path not in self._weaves:
            objects, run = self._objects, self._context.ledger.run
            weave = self._weaves[path] = Weave()
            commits = stamped_commits(objects.git, run.id, run.head, run.base) if run.head != run.base else []
            for commit, parent, stamp in commits:
                old, new = (file_at(objects, objects.tree_of(name), path) for name in (parent, commit))
                if old != new:
                    weave.record(self._read(old), self._read(new), self._rank(stamp.task))
        return self._weaves[path]

    def _rank(self, task: str | None) -> int:
        record = self._context.ledger.tasks.get(task or "")
        return record.position if record else NOBODY

    def _read(self, blob: Blob | None) -> bytes:
        return self._objects.read(blob.id) if blob and blob.mode in REGULAR else b""


def diff_to_redo(context: Context, attempt: AttemptRecord | None) -> str:
    """The saved work of an attempt that only a conflict or a reviewer kept from landing; else nothing."""
    if not attempt or not attempt.saved:
        return ""
    reviewed = (attempt.reason or "").startswith(REJECTED)
    saved = (reviewed or _conflicted(attempt)) and context.repo.lookup(attempt.saved)
    return patch_head(context.repo.git, attempt.base, saved, LONGEST_DIFF) if saved else ""


def _conflicted(attempt: AttemptRecord) -> bool:
    return (attempt.reason or "").startswith(_CONFLICTS)
