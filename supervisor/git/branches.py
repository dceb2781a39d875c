"""Moving the user's branches: only ever forward, and never over their uncommitted work."""

import os
import re
import stat
import time

from boundary.words import abridged
from supervisor.git.command import Git, GitError, join_z
from supervisor.git.entries import GITLINK, Blob, Entry, diff_trees
from supervisor.git.git_state.snapshot import worktrees
from supervisor.git.preflight import in_progress, operation_in_progress, uncommitted_edits
from supervisor.git.removal import remove_files
from supervisor.git.repository import Repository
from supervisor.git.tracked import parents, within

_FLAGS = (
    "--ff-only",
    "--quiet",
    "--no-autostash",  # would lose what is staged
    "--no-overwrite-ignore",  # by default an ignored file in the way is destroyed
    "--no-squash",  # set in mergeOptions, it succeeds without moving the branch
    "--no-verify-signatures",
)
_LOCK_PATIENCE = 3.0  # seconds; editors take the index's lock for moments


def is_branch_name(git: Git, name: str) -> bool:
    plain = name not in ("HEAD", "@") and not name.startswith("-")
    return plain and git.attempt("check-ref-format", f"refs/heads/{name}").status == 0


def checked_out_branches(git: Git) -> set[str]:
    return {worktree.branch for worktree in worktrees(git) if worktree.branch}


def advance_branch(repo: Repository, branch: str, commit: str) -> str | None:
    """Moves or makes a branch that is not checked out. Returns why not, if git refused."""
    # Unlike update-ref, fetch refuses a branch that any worktree has checked out or is rebasing.
    quiet = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
    git = repo.git.using("protocol.file.allow=always", "fetch.writeCommitGraph=false", "protocol.version=2")
    result = git.attempt("fetch", *quiet, ".", f"{commit}:refs/heads/{branch}")
    # fetch can decline with no more than a warning.
    moved = result.status == 0 and repo.lookup(f"refs/heads/{branch}") == commit
    return None if moved else _one_line(result.complaint)


def drop_branch(repo: Repository, branch: str, commit: str) -> None:
    """Deletes a branch of our own making, unless the user has moved it or checked it out."""
    ref = f"refs/heads/{branch}"
    if repo.lookup(ref) == commit and branch not in checked_out_branches(repo.git):
        repo.git.run("update-ref", "-d", ref, commit)


def fast_forward(repo: Repository, branch: str, old: str, new: str) -> str | None:
    """Moves the branch, and the checkout if it is on it. Returns what is in the way, with nothing changed."""
    if repo.current_branch() != branch:
        refusal = advance_branch(repo, branch, new)
        return in_progress(operation) if refusal and (operation := operation_in_progress(repo)) else refusal
    if operation := operation_in_progress(repo):
        return in_progress(operation)
    entries = diff_trees(repo.git, old, new)
    if deleted := _deleted_by_user(repo, entries):
        return f"you have deleted {abridged(deleted)}, without committing"
    if replaced := _replaced_submodules(repo, entries):
        return f"your checkout of the submodule {abridged(replaced)} is in the way; move it aside"
    deadline = time.monotonic() + _LOCK_PATIENCE
    while complaint := _merge(repo, old, new, entries):
        if ".lock" not in complaint or "File exists" not in complaint or time.monotonic() > deadline:
            listed = [line[1:] for line in complaint.split("\n") if line.startswith("\t")]
            if listed and _is_refusal(complaint):
                return f"your uncommitted work in {abridged(listed)} is in the way"
            return _one_line(complaint)
        time.sleep(0.1)
    head = repo.lookup(f"refs/heads/{branch}")
    return None if head and repo.is_ancestor(new, head) else "git merge left the branch where it was"


def paths_in_the_way(repo: Repository, entries: list[Entry]) -> set[str]:
    """The incoming paths at which the checkout has work that no commit holds."""
    edited, removed = set(uncommitted_edits(repo)), {entry.path for entry in entries if not entry.new}

    def is_taken(path: str) -> bool:
        files = (way for way in (path, *parents(path)) if way and way not in removed)
        return any(_identity(repo, way) for way in files)

    found = {path for path, old, _ in entries if path in edited or (not old and is_taken(path))}
    return found.union(_replaced_submodules(repo, entries))


def _merge(repo: Repository, old: str, new: str, entries: list[Entry]) -> str | None:
    """Fast-forwards the checkout, and returns git's complaint if that failed.

    A full disk, a filter or a locked ref stops git with files written, and those are taken back.
    """
    git = repo.git.using("submodule.recurse=false", GIT_REFLOG_ACTION="supervise", LC_ALL="C")
    before = [_identity(repo, entry.path) for entry in entries]
    result = git.attempt("merge", *_FLAGS, new)
    if result.status == 0:
        return None
    if (
        not _is_refusal(result.complaint)
        and "index.lock" not in result.complaint
        and repo.lookup("HEAD") == old
    ):
        written = [e for e, was in zip(entries, before, strict=True) if _identity(repo, e.path) != was]
        try:
            _take_back(repo, written)
            absent = [entry.path for entry in entries if not os.path.lexists(repo.root / entry.path)]
            if absent and repo.flag("core.sparseCheckout"):  # there only the index was changed
                git.run("reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=join_z(absent))
        except (GitError, OSError):
            paths = abridged([entry.path for entry in written])
            cause = result.complaint.split("\n")[0]
            return f"{cause}, and left {paths} half updated; see `git status`"
    return result.complaint


def _is_refusal(complaint: str) -> bool:
    return "would be overwritten" in complaint or "would lose" in complaint or "would be removed" in complaint


def _identity(repo: Repository, path: str) -> tuple[int, int, int] | None:
    try:
        found = os.lstat(repo.root / path)
    except OSError:
        return None
    return None if stat.S_ISDIR(found.st_mode) else (found.st_ino, found.st_ctime_ns, found.st_size)


def _take_back(repo: Repository, written: list[Entry]) -> None:
    """Puts back the files that a failed merge has written.

    git writes only over files without uncommitted work, so their old content is the commit's.
    """
    # First, to make room on the disk.
    remove_files(repo.root, (path for path, was, _ in written if not was and _identity(repo, path)))
    if written:
        nothing = Blob("0", "0" * (64 if repo.object_format == "sha256" else 40))
        rows = (f"{' '.join(entry.old or nothing)}\t{entry.path}" for entry in written)
        repo.git.run("update-index", "-z", "--index-info", stdin=join_z(rows))
        paths = join_z(entry.path for entry in written if entry.old)
        repo.git.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=paths)


def _deleted_by_user(repo: Repository, entries: list[Entry]) -> list[str]:
    """The incoming files that the user has deleted, which git would quietly bring back."""
    incoming = (entry for entry in entries if entry.old and entry.new)
    absent = {entry.path for entry in incoming if not os.path.lexists(repo.root / entry.path)}
    if not absent:
        return []
    # Tag S marks what a sparse checkout leaves out.
    return [row[2:] for row in repo.git.paths("ls-files", "-t", "-z") if row[0] != "S" and row[2:] in absent]


def _replaced_submodules(repo: Repository, entries: list[Entry]) -> list[str]:
    """The checked-out submodules that an incoming file would replace.

    To put a file in its place, git would remove a submodule's directory with all the user's work in it.
    """
    files = {entry.path for entry in entries if entry.new and entry.new.mode != GITLINK}
    taken = files | {above for path in files for above in parents(path)}
    submodules = (entry.path for entry in entries if entry.old and entry.old.mode == GITLINK)
    replaced = (path for path in submodules if path in taken or within(path, files))
    return [path for path in replaced if (repo.root / path).is_dir() and os.listdir(repo.root / path)]


def _one_line(complaint: str) -> str:
    return "git said: " + re.sub(r"[ \t\n]+", " ", complaint.split("\n\n")[0])
