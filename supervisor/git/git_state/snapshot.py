"""A record of all in `.git` that a command in the user's checkout could change."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from supervisor.git.command import Git
from supervisor.git.preflight import operation_in_progress
from supervisor.git.refs import ROOT, list_refs
from supervisor.git.repository import Repository

# An editor may fetch in the background, and the stash is compared entry by entry.
_UNWATCHED = (f"{ROOT}/", "refs/remotes/", "refs/prefetch/", "refs/stash")


class LogEntry(NamedTuple):
    """One line of a reflog."""

    commit: str
    message: str


class Worktree(NamedTuple):
    root: Path
    branch: str | None


class GitState(msgspec.Struct, frozen=True):
    """A snapshot of the refs, index, stash, settings and hooks of a checkout."""

    # This checkout's own.
    branch: str | None
    head: str | None
    #: Newest first. It shows a reset or a switch even if that ended where it began.
    head_log: list[LogEntry]
    original_head: str | None
    staged: bytes
    index: tuple[bytes, int]
    operation: str | None
    #: Control files, with their modes.
    own_files: dict[Path, tuple[bytes, int]]

    # Shared with the repository's other worktrees.
    other_worktrees: list[Worktree]
    refs: dict[str, str]
    #: Newest first.
    stash: list[LogEntry]
    settings: dict[str, list[str]]
    shared_files: dict[Path, tuple[bytes, int]]

    @classmethod
    def of(cls, repo: Repository) -> "GitState":
        git, common, index = repo.git, repo.common_dir, repo.git_dir / "index"
        refs = list_refs(git, "refs")
        return cls(
            branch=repo.current_branch(),
            head=(head := repo.lookup("HEAD")),
            head_log=read_log(git, "HEAD") if head else [],
            original_head=repo.lookup("ORIG_HEAD"),
            staged=git.run("ls-files", "--stage", "-v", "-z"),
            index=(index.read_bytes(), index.stat().st_mtime_ns) if index.exists() else (b"", 0),
            operation=operation_in_progress(repo),
            own_files=_contents(repo.git_dir / "config.worktree", repo.git_dir / "info/sparse-checkout"),
            other_worktrees=[each for each in worktrees(git) if each.root not in (repo.root, repo.git_dir)],
            refs={name: id for name, id in refs.items() if not name.startswith(_UNWATCHED)},
            stash=read_log(git, "refs/stash") if "refs/stash" in refs else [],
            settings=_settings(git),
            shared_files=_contents(
                *common.glob("hooks/*"), common / "info/exclude", common / "info/attributes"
            ),
        )

    @property
    def files(self) -> dict[Path, tuple[bytes, int]]:
        return self.own_files | self.shared_files


def read_log(git: Git, ref: str) -> list[LogEntry]:
    entries = git.paths("log", "--walk-reflogs", "-z", "--no-show-signature", "--format=%H %gs", ref, "--")
    return [LogEntry(*entry.split(" ", 1)) for entry in entries]


def worktrees(git: Git) -> list[Worktree]:
    found: list[Worktree] = []
    for field in git.paths("worktree", "list", "--porcelain", "-z"):
        key, _, value = field.partition(" ")
        if key == "worktree":
            found.append(Worktree(Path(value).resolve(), None))
        elif key == "branch":
            found[-1] = found[-1]._replace(branch=value.removeprefix("refs/heads/"))
    return found


def _settings(git: Git) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for entry in git.paths("config", "--local", "--no-includes", "--list", "-z"):
        key, has_value, value = entry.partition("\n")
        settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def _contents(*files: Path) -> dict[Path, tuple[bytes, int]]:
    return {file: (file.read_bytes(), file.stat().st_mode) for file in files if file.is_file()}
