"""Writing files into the user's checkout without touching its index. What they replace must be saved."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from boundary.verdict import Change
from boundary.words import abridged
from supervisor.git.command import GitError, join_z
from supervisor.git.entries import GITLINK, Blob
from supervisor.git.removal import remove_files
from supervisor.git.repository import Repository
from supervisor.git.tracked import parents


def write_files(repo: Repository, files: Mapping[str, Blob | None]) -> None:
    """Writes blobs into the checkout. None removes a file, and submodules are left as they are."""
    remove_files(repo.root, (path for path, blob in files.items() if blob is None))
    blobs = {path: blob for path, blob in files.items() if blob and blob.mode != GITLINK}
    if blobs:
        with tempfile.TemporaryDirectory(prefix="supervise-") as scratch:
            git = repo.over(repo.root, Path(scratch, "index"))
            rows = (f"{blob.mode} {blob.id}\t{path}" for path, blob in blobs.items())
            git.run("update-index", "-z", "--index-info", stdin=join_z(rows))
            git.run("checkout-index", "--force", "--all")
        # Else git would take the rewritten files for edits, and refuse to fast-forward over them.
        # If this fails, the files are right all the same, and that refusal is reported.
        repo.git.attempt("update-index", "-q", "--refresh")


def undo_in_submodules(repo: Repository, changes: Iterable[Change]) -> None:
    """Gives each path the content at its submodule's HEAD. Does all that it can before it raises."""
    failed = []
    for path, change in changes:
        if change == "added":
            remove_files(repo.root, [path])
            continue
        folder = next((above for above in parents(path) if (repo.root / above).is_dir()), "")
        git = repo.git.at(repo.root / folder)
        result = git.attempt("checkout", "HEAD", "--", path.removeprefix(folder).removeprefix("/"))
        if result.status != 0:
            failed.append(f"{path} ({result.complaint.splitlines()[0]})")
    if failed:
        raise GitError(f"git cannot restore {abridged(failed, 3)}")
