"""Moving the user's branches: only ever forward, and never over their uncommitted work."""

import os
import time

from boundary.words import abridged
from supervisor.git.command import Git
from supervisor.git.entries import diff_trees
from supervisor.git.preflight import operation_in_progress
from supervisor.git.repository import Repository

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
    fields = git.paths("worktree", "list", "--porcelain", "-z")
    return {field.removeprefix("branch refs/heads/") for field in fields if field.startswith("branch ")}


def advance_branch(repo: Repository, branch: str, commit: str) -> str | None:
    """Moves or makes a branch that is not checked out. Returns why not, if git refused."""
    # Unlike update-ref, fetch refuses a branch that any worktree has checked out or is rebasing.
    quiet = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
    git = repo.git.using("protocol.file.allow=always", "fetch.writeCommitGraph=false", "protocol.version=2")
    result = git.attempt("fetch", *quiet, ".", f"{commit}:refs/heads/{branch}")
    return None if result.status == 0 else _one_line(result.complaint)


def drop_branch(repo: Repository, branch: str, commit: str) -> None:
    """Deletes a branch of our own making, unless the user has moved it or checked it out."""
    ref = f"refs/heads/{branch}"
    if repo.lookup(ref) == commit and branch not in checked_out_branches(repo.git):
        repo.git.run("update-ref", "-d", ref, commit)


def fast_forward(repo: Repository, branch: str, old: str, new: str) -> str | None:
    """Moves the branch, and the checkout if it is on it. Returns what is in the way, with nothing changed."""
    if repo.current_branch() != branch:
        return advance_branch(repo, branch, new)
    if operation := operation_in_progress(repo):
        return f"a {operation} is in progress"
    if deleted := _deleted_by_user(repo, old, new):
        return f"you have deleted {abridged(deleted)}, without committing"
    git = repo.git.using("submodule.recurse=false", GIT_REFLOG_ACTION="supervise", LC_ALL="C")
    deadline = time.monotonic() + _LOCK_PATIENCE
    while (result := git.attempt("merge", *_FLAGS, new)).status != 0:
        if (
            b".lock" not in result.stderr
            or b"File exists" not in result.stderr
            or time.monotonic() > deadline
        ):
            listed = [line[1:] for line in result.complaint.split("\n") if line.startswith("\t")]
            if listed and "overwritten" in result.complaint:
                return f"your uncommitted work in {abridged(listed)} is in the way"
            return _one_line(result.complaint)
        time.sleep(0.1)
    head = repo.lookup(f"refs/heads/{branch}")
    return None if head and repo.is_ancestor(new, head) else "git merge left the branch where it was"


def _deleted_by_user(repo: Repository, old: str, new: str) -> list[str]:
    """git would quietly bring these back."""
    incoming = (entry for entry in diff_trees(repo.git, old, new) if entry.old and entry.new)
    absent = {entry.path for entry in incoming if not os.path.lexists(repo.root / entry.path)}
    if not absent:
        return []
    # Tag S marks what a sparse checkout leaves out.
    return [row[2:] for row in repo.git.paths("ls-files", "-t", "-z") if row[0] != "S" and row[2:] in absent]


def _one_line(complaint: str) -> str:
    return "git said: " + " ".join(complaint.split("\n\n")[0].split())
