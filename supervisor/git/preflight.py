"""What must hold of a repository before any child starts."""

import contextlib
import os
import re

from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.repository import Repository

OLDEST_GIT = (2, 38)
_SAMPLE = 100
#: git has no command that tells of these. They are files under any way of storing refs.
_STATE_FILES = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
}
_STATE_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


def git_version(repo: Repository) -> str:
    version = repo.git.text("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise SuperviseError(f"git {version} is too old", "install git 2.38 or later")
    return version


def operation_in_progress(repo: Repository) -> str | None:
    """The git command that has stopped halfway in this checkout, if any."""
    for file, operation in _STATE_FILES.items():
        if (repo.git_dir / file).exists():
            return operation
    refs_are_files = not (repo.common_dir / "reftable").is_dir()
    for ref, operation in _STATE_REFS.items():
        if refs_are_files and not os.path.lexists(repo.git_dir / ref):
            continue
        # The full name tells the ref from a branch or tag that is called the same.
        if repo.git.text("rev-parse", "--quiet", "--verify", "--symbolic-full-name", ref, ok=(0, 1)) == ref:
            return operation
    with contextlib.suppress(FileNotFoundError):  # between two commits of a series, only this is left
        steps = (repo.git_dir / "sequencer/todo").read_bytes()
        return "revert" if steps.startswith(b"revert") else "cherry-pick"
    return None


def in_progress(operation: str) -> str:
    return f"{'`git am`' if operation == 'am' else f'a {operation}'} is in progress"


def require_head(repo: Repository) -> str:
    head = repo.lookup("HEAD")
    if head is None:
        raise SuperviseError("this branch has no commits yet", "commit something: agents start from a commit")
    return head


def require_calm(repo: Repository) -> None:
    if operation := operation_in_progress(repo):
        hint = f"finish it, or run `git {operation} --abort`"
        raise SuperviseError(in_progress(operation), hint)


def require_identity(repo: Repository) -> None:
    for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        if repo.git.attempt("var", role).status != 0:
            hint = "set it with `git config user.name NAME` and `git config user.email ADDRESS`"
            raise SuperviseError("git has no identity to commit with", hint)


def require_filters(repo: Repository) -> None:
    """Raises unless the repository's filters can store a file.

    Checking files out tries only half of a filter. The other half is needed to save a child's work.
    """
    required = ("config", "-z", "--type=bool", "--get-regexp", r"^filter\..*\.required$")
    settings = dict(item.split("\n", 1) for item in repo.git.paths(*required, ok=(0, 1)))
    for key, value in settings.items():
        name = key.removeprefix("filter.").removesuffix(".required")
        if value != "true" or not re.fullmatch(r"[A-Za-z0-9_-]+", name):  # all that a pathspec can name
            continue
        paths = repo.git.using(GIT_LITERAL_PATHSPECS="0").paths("ls-files", "-z", f":(attr:filter={name})")
        if files := [file for path in paths[:_SAMPLE] if (file := repo.root / path).is_file()]:
            smallest = min(files, key=lambda file: file.stat().st_size)
            result = repo.git.attempt("hash-object", "--", str(smallest.relative_to(repo.root)))
            if result.status != 0:
                hint = f"install its program, or mend filter.{name} in your git configuration"
                raise SuperviseError(f"the required filter '{name}' fails: {result.complaint}", hint)


def signs_commits(repo: Repository, head: str) -> bool:
    """Whether commits are to be signed.

    One is signed for a trial, so that a broken set-up shows before any work is paid for.
    """
    if not repo.flag("commit.gpgSign"):
        return False
    make_commit(repo.git, f"{head}^{{tree}}", head, "Try signing\n", sign=True)
    return True


def uncommitted_edits(repo: Repository) -> list[str]:
    return [row[3:] for row in repo.git.paths("status", "--porcelain", "-z", "-uno", "--no-renames")]
