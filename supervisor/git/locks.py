"""The lock files that a child's git leaves when it is killed outright."""

import contextlib
import os
import re
import time
from pathlib import Path

from supervisor.git.git_state.snapshot import worktrees
from supervisor.git.repository import Repository
from supervisor.git.trace import GitCommand

_PATIENCE = 1.0  # seconds; an editor takes a lock for moments, and may do it without running git
_CLOCK_SLACK = 1.0  # seconds; a file's time may be rounded down
#: Editors keep these running, and they lock nothing.
_READER = re.compile(r"\S*git (cat-file|fsmonitor--daemon) ")


def clear_locks(repo: Repository, commands: list[GitCommand]) -> list[Path]:
    """Removes the locks that these commands left, and returns those that may be theirs but had to stay.

    Call it once the commands have all ended.

    A lock does not name its holder. It goes only if it is younger than a git that was killed, has lain
    untouched for a while, and no git is at work in the repository.
    """
    killed = [command.started for command in commands if not command.cleaned_up]
    found = _locks(repo, min(killed) - _CLOCK_SLACK) if killed else {}
    if not found:
        return []
    time.sleep(_PATIENCE)
    is_busy = _is_git_running(repo)
    stale = [lock for lock, identity in found.items() if _identity(lock) == identity]
    if is_busy:
        return stale
    for lock in stale:
        lock.unlink(missing_ok=True)
    return []


def _locks(repo: Repository, since: float) -> dict[Path, tuple[float, int]]:
    # The main worktree's index and HEAD lie in the common directory too, and are not a linked one's.
    places = [
        *repo.git_dir.glob("*.lock"),
        repo.common_dir / "config.lock",
        repo.common_dir / "packed-refs.lock",
    ]
    for folder in {repo.git_dir, repo.common_dir}:
        places += (*folder.glob("refs/**/*.lock"), *folder.glob("reftable/*.lock"))
    return {lock: identity for lock in places if (identity := _identity(lock)) and identity[0] >= since}


def _identity(file: Path) -> tuple[float, int] | None:
    with contextlib.suppress(FileNotFoundError):
        found = file.stat()
        return found.st_mtime, found.st_ino
    return None


def _is_git_running(repo: Repository) -> bool:
    """Whether a git, other than ours and one that started us, may be at work in any of the worktrees."""
    import psutil  # slow to import, and every run loads this module

    folders = [repo.common_dir, repo.root, *(worktree.root for worktree in worktrees(repo.git))]
    ancestors = {process.pid for process in psutil.Process().parents()}
    owner = repo.git_dir.stat().st_uid
    for process in psutil.process_iter(["name", "ppid", "status", "cmdline", "cwd", "environ", "uids"]):
        facts = process.info
        name, words = facts["name"] or "", facts["cmdline"] or []
        if not (name == "git" or name.startswith("git-")) or facts["status"] == psutil.STATUS_ZOMBIE:
            continue
        if process.pid in ancestors or facts["ppid"] == os.getpid() or _READER.match(" ".join(words)):
            continue
        if facts["cwd"] is None:  # hidden from us
            if facts["uids"] is None or facts["uids"].effective in (0, owner):
                return True
            continue
        # It may have been aimed here from elsewhere, as by --git-dir.
        aims = [
            ".",
            (facts["environ"] or {}).get("GIT_DIR", "."),
            *(w.removeprefix("--git-dir=") for w in words),
        ]
        places = (Path(os.path.realpath(os.path.join(facts["cwd"], aim))) for aim in aims)
        if any(place.is_relative_to(folder) for place in places for folder in folders):
            return True
    return False
