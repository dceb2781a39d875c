"""Keeping changes that no commit on the user's branch could hold."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from supervisor.git.commits import make_commit
from supervisor.git.entries import GITLINK, Blob, Entry
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked
from supervisor.git.trees import apply

# Wider than the spellings of `.git` that git refuses on some file system.
_RISKY = re.compile(
    r"\.git(?!ignore$|attributes$)|git.*~|gi7eba~|[\x00-\x1f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]|\\",
    re.IGNORECASE,
)


def salvage(
    repo: Repository,
    tracked: Tracked,
    files: Path,
    in_submodules: Sequence[Entry],
    refused: Mapping[str, Blob | None],
) -> str:
    """A commit of just these changes, whose parent has just the files as they were.

    `refused` files, given with their old content, are stored byte for byte.
    It needs no object of a submodule's, so it outlives them, and its patch applies at the root.
    """
    with closing(Objects(repo.git)) as objects:
        before = [Entry(path, None, _copied(objects, tracked, old)) for path, old, _ in in_submodules if old]
        before += [
            Entry(_allowed(path), None, _copied(objects, tracked, old))
            for path, old in refused.items()
            if old
        ]
        after = [Entry(path, None, new) for path, _, new in in_submodules if new]
        after += [Entry(_allowed(path), None, _stored(objects, files / path)) for path in refused]
        empty = objects.write_tree({})
        parent = make_commit(repo.git, apply(objects, empty, before), None, "The files as they were\n")
        return make_commit(repo.git, apply(objects, empty, after), parent, "Changes that cannot land\n")


def _copied(objects: Objects, tracked: Tracked, blob: Blob) -> Blob:
    if blob.mode == GITLINK:
        return blob
    return Blob(blob.mode, objects.write_blob(tracked.read(blob.id)))


def _stored(objects: Objects, file: Path) -> Blob:
    if file.is_symlink():
        return Blob("120000", objects.write_blob(os.fsencode(os.readlink(file))))
    mode = "100755" if file.stat().st_mode & 0o100 else "100644"
    return Blob(mode, objects.git.text("hash-object", "-w", "--no-filters", "--", str(file)))


def _allowed(path: str) -> str:
    return "/".join(
        quote(os.fsencode(name)).replace(".", "%2E").replace("~", "%7E") if _RISKY.search(name) else name
        for name in path.split("/")
    )
