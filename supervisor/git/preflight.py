"""What must hold of a repository before any child starts."""

import re

from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.repository import Repository

OLDEST_GIT = (2, 38)
_MARKERS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def git_version(repo: Repository) -> str:
    version = repo.git.text("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise SuperviseError(f"git {version} is too old", "install git 2.38 or later")
    return version


def operation_in_progress(repo: Repository) -> str | None:
    return next((name for marker, name in _MARKERS.items() if (repo.git_dir / marker).exists()), None)


def require_head(repo: Repository) -> str:
    head = repo.lookup("HEAD")
    if head is None:
        raise SuperviseError(
            "this branch has no commits yet", "commit something: children start from a commit"
        )
    return head


def require_calm(repo: Repository) -> None:
    if operation := operation_in_progress(repo):
        hint = f"finish it, or run `git {operation} --abort`"
        raise SuperviseError(f"a {operation} is in progress", hint)


def require_identity(repo: Repository) -> None:
    for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        if repo.git.attempt("var", role).status != 0:
            hint = "set it with `git config user.name NAME` and `git config user.email ADDRESS`"
            raise SuperviseError("git has no identity to commit with", hint)


def signs_commits(repo: Repository, head: str) -> bool:
    """Signs one commit for a trial, so that a broken set-up shows before any work is paid for."""
    if not repo.flag("commit.gpgSign"):
        return False
    make_commit(repo.git, f"{head}^{{tree}}", head, "Try signing\n", sign=True)
    return True


def uncommitted_edits(repo: Repository) -> list[str]:
    return [row[3:] for row in repo.git.paths("status", "--porcelain", "-z", "-uno", "--no-renames")]
