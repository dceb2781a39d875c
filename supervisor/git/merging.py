"""Three-way merges of one file."""

import tempfile
from pathlib import Path

from supervisor.git.entries import Blob, Entry
from supervisor.git.objects import Objects

REGULAR = {"100644", "100755"}


def merge_entry(objects: Objects, entry: Entry, ours: Blob) -> Blob | None:
    """The file that git's three-way merge gives, or None if the two sides conflict."""
    _, base, theirs = entry
    if not base or not theirs or not {base.mode, ours.mode, theirs.mode} <= REGULAR:
        return None
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    if ours.id in (base.id, theirs.id) or theirs.id == base.id:
        return Blob(mode, theirs.id if ours.id == base.id else ours.id)
    with tempfile.TemporaryDirectory(prefix="supervise-") as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, blob in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(objects.read(blob.id))
        merged = objects.git.attempt("merge-file", "--stdout", "--quiet", *map(str, files))
    return Blob(mode, objects.write_blob(merged.stdout)) if merged.status == 0 else None
