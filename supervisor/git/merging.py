"""Three-way merges of one file."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from boundary.patterns import PatternSet
from supervisor.git.command import Git
from supervisor.git.entries import Blob, Entry
from supervisor.git.objects import Objects

REGULAR = {"100644", "100755"}


def merge_entry(objects: Objects, entry: Entry, ours: Blob) -> Blob | None:
    """The file that git's three-way merge gives, or None if the two sides conflict."""
    _, base, theirs = entry
    if not base or not theirs or not {base.mode, ours.mode, theirs.mode} <= REGULAR:
        return None
    mode = merged_mode(base, ours, theirs)
    if ours.id in (base.id, theirs.id) or theirs.id == base.id:
        return Blob(mode, theirs.id if ours.id == base.id else ours.id)
    merged = merge_text(objects.git, objects.read(base.id), objects.read(ours.id), objects.read(theirs.id))
    return Blob(mode, objects.write_blob(merged.data)) if merged and merged.is_clean else None


def is_woven(entry: Entry, merges: bool, merge_paths: PatternSet) -> bool:
    """Whether lines that were added at the same place are all kept. `merges` is the task's `overlap`."""
    return entry.path in merge_paths or (merges and entry.old is not None)


def merged_mode(base: Blob | None, ours: Blob, theirs: Blob) -> str:
    return ours.mode if base and theirs.mode == base.mode else theirs.mode


def text_of(objects: Objects, blob: Blob | None) -> bytes:
    """Empty for anything but a regular file."""
    return objects.read(blob.id) if blob and blob.mode in REGULAR else b""


class MergedText(NamedTuple):
    data: bytes
    is_clean: bool


def merge_text(git: Git, base: bytes, ours: bytes, theirs: bytes, *options: str) -> MergedText | None:
    """None for a binary file. The options are those of `git merge-file`, in whose order ours is first."""
    with tempfile.TemporaryDirectory(prefix="supervise-") as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, data in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(data)
        merged = git.attempt("merge-file", "--stdout", "--quiet", *options, *map(str, files))
    # Its status is the number of conflicts, up to 127.
    return MergedText(merged.stdout, merged.status == 0) if 0 <= merged.status <= 127 else None
