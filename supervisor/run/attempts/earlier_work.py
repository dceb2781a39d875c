"""`again: continue`: putting an earlier attempt's work in a new workspace, as uncommitted changes."""

from pathlib import Path
from typing import NamedTuple

from boundary.ownership import Ownership
from boundary.weave import Weave, adds_markers
from supervisor.git.entries import Blob, Entry, diff_trees
from supervisor.git.merging import REGULAR, is_woven, merge_text, merged_mode, text_of
from supervisor.git.objects import Objects
from supervisor.git.trees import Conflict, apply, file_at
from supervisor.journal.records import AttemptRecord
from supervisor.processes.protocol import Command, shell
from supervisor.workspaces.protocol import Workspace

_LABELS = "-L", "HEAD", "-L", "before", "-L", "your earlier work"
# The workspace's own git writes the files, so that filters and line ends are as in any checkout.
_CHECK_OUT = 'git read-tree --reset -u "$0" && git reset --quiet'


class EarlierWork(NamedTuple):
    #: The commit that it was saved as, and the tree that it makes of the new base.
    commit: str
    tree: str
    #: The files that have conflict markers; and the paths that could hold none, and are as in the new base.
    conflicts: list[str]
    left_out: list[str]


def merge_into_base(
    objects: Objects, ownership: Ownership, merges: bool, earlier: AttemptRecord, commit: str, base: str
) -> EarlierWork:
    """`commit` has the earlier attempt's work. All of it is carried over, whether in scope or not."""
    tree, entries, conflicts = objects.tree_of(base), dict[str, Entry](), []
    changed = diff_trees(objects.git, earlier.base, commit)
    left_out = sorted(set(earlier.left_out).difference(entry.path for entry in changed))
    for entry in changed:
        path, old, new = entry
        there, has_markers = file_at(objects, tree, path), False
        if there == new or (there != old and path in ownership.discard):  # that is made anew at landing
            continue
        if there != old:
            new, has_markers = _merge(objects, entry, there, is_woven(entry, merges, ownership.merge))
            if new is None:
                left_out.append(path)
                continue
        if has_markers or (
            path in earlier.conflicts and adds_markers(text_of(objects, there), text_of(objects, new))
        ):
            conflicts.append(path)
        entries[path] = Entry(path, there, new)
    while True:
        try:
            tree = apply(objects, tree, entries.values())
            return EarlierWork(commit, tree, [path for path in conflicts if path in entries], left_out)
        except Conflict as conflict:  # a file on one side is a folder on the other
            folders = tuple(f"{path}/" for path in conflict.paths)
            if not (unfit := [path for path in entries if f"{path}/".startswith(folders)]):
                raise
            left_out += (entries.pop(path).path for path in unfit)


def _merge(objects: Objects, entry: Entry, there: Blob | None, weaves: bool) -> tuple[Blob | None, bool]:
    """The merged file, or None if no text can show both sides; and whether it has markers."""
    _, old, new = entry
    present = new or there
    if not present or any(blob and blob.mode not in REGULAR for blob in (old, there, new)):
        return None, False
    mode = merged_mode(old, there, new) if there and new else present.mode
    if old and there and new and len({old.id, there.id, new.id}) < 3:  # at most one side changed its content
        return Blob(mode, new.id if there.id == old.id else there.id), False
    before, ours, theirs = (text_of(objects, blob) for blob in (old, there, new))
    if there and new and weaves and (woven := Weave().merge(before, ours, theirs, rank=0)) is not None:
        return Blob(mode, objects.write_blob(woven)), False
    if there and new:
        merged = merge_text(objects.git, before, ours, theirs, *_LABELS)
        return (Blob(mode, objects.write_blob(merged.data)), not merged.is_clean) if merged else (None, False)
    if b"\0" in ours + theirs:
        return None, False
    # One side deleted what the other changed. Were the file simply there or not, that could pass unseen.
    sides = [text if text.endswith(b"\n") or not text else text + b"\n" for text in (ours, theirs)]
    marked = b"<<<<<<< HEAD\n%s=======\n%s>>>>>>> your earlier work\n" % tuple(sides)
    return Blob(mode, objects.write_blob(marked)), True


def check_out(workspace: Workspace, work: EarlierWork, log: Path) -> bool:
    """False if git failed, in which case the workspace may hold a part of the work."""
    ended = workspace.start(Command([*shell(_CHECK_OUT), work.tree], log)).wait()
    return ended is not None and ended.status == 0
