"""Finding the conflict markers that an attempt has left in its work."""

from boundary.ownership import Ownership
from boundary.weave import adds_markers, adds_separator
from supervisor.config.tasks import Task
from supervisor.git.entries import Entry
from supervisor.git.merging import text_of
from supervisor.git.objects import Objects
from supervisor.git.refs import list_refs
from supervisor.git.trees import file_at
from supervisor.journal.records import AttemptRecord, TaskRecord


def with_markers(
    objects: Objects, ownership: Ownership, record: TaskRecord, task: Task, entries: list[Entry]
) -> list[str]:
    """Looks at the files that are merged; and at all, once the task was given markers, which it may move."""
    given, found = [attempt for attempt in record.attempts if attempt.conflicts], []
    conflicts = {path for attempt in given for path in attempt.conflicts}
    unmarked = record.attempts[given[0].continues - 1] if given and given[0].continues else None

    def is_marked(path: str, before: bytes, after: bytes) -> bool:
        return adds_markers(before, after) or (path in conflicts and adds_separator(path, before, after))

    for path, old, new in entries:
        is_merged = path in ownership.merge or (task.merges and old)
        if not new or not (is_merged or given):
            continue
        before, after = text_of(objects, old), text_of(objects, new)
        if is_merged and adds_markers(before, after):
            found.append(path)
        elif unmarked and is_marked(path, before, after):
            was, own = _change_by(objects, unmarked, path)  # what it wrote by then is its own text
            if is_marked(path, before + b"\n" + own, after + b"\n" + was):
                found.append(path)
    return found


def _change_by(objects: Objects, attempt: AttemptRecord, path: str) -> tuple[bytes, bytes]:
    """A file as the attempt found it and as it left it. Both are empty if its saved work is gone."""
    commit = list_refs(objects.git, attempt.saved).get(attempt.saved) if attempt.saved else None
    if not commit:
        return b"", b""
    was, own = (file_at(objects, objects.tree_of(it), path) for it in (attempt.base, commit))
    return text_of(objects, was), text_of(objects, own)
