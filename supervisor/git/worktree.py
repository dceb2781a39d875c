"""What is not committed yet in the user's checkout. Their index is read, never written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from boundary.verdict import Change, ChangeKind
from supervisor.git.command import Git, join_z
from supervisor.git.entries import RAW_DIFF
from supervisor.git.history import automatic_merge, scratch_objects
from supervisor.git.repository import Repository

_SETTINGS = (
    "core.trustctime=true",
    "core.checkStat=default",
    "status.showUntrackedFiles=all",  # as a setting, it reaches submodules too
)
_KINDS: dict[str, ChangeKind] = {"A": "added", "D": "deleted"}


@dataclass(frozen=True)
class Uncommitted:
    changes: list[Change]
    #: The paths among `changes` that git does not track.
    untracked: frozenset[str] = frozenset()


def staged_changes(repo: Repository, head: str | None) -> Uncommitted:
    """What a commit would record now. `head` is None before the first commit."""
    with _index_copy(repo) as git:
        staged = _staged(git, _baseline(repo, git, head), "--ita-invisible-in-index")
    return Uncommitted([Change(*item) for item in staged.items()])


def working_changes(repo: Repository, head: str | None) -> Uncommitted:
    """Every path that differs from `head` in the index or on disk, and is not ignored."""
    with _index_copy(repo) as git:
        kinds = _staged(git, _baseline(repo, git, head))
        _forget_shortcuts(repo, git)
        records = git.paths(
            "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=none"
        )
    untracked = set()
    for record in records:
        on_disk, path = record[1], record[3:].removesuffix("/")  # a nested repository ends in a slash
        if on_disk == "?" and path not in kinds:
            untracked.add(path)
            kinds[path] = "added"
        elif on_disk != " " and kinds.get(path, "modified") == "modified":
            kinds[path] = _KINDS.get(on_disk, "modified")
    return Uncommitted([Change(*item) for item in sorted(kinds.items())], frozenset(untracked))


def is_tracked(repo: Repository, path: str) -> bool:
    return bool(repo.git.run("ls-files", "-z", "--", path))


@contextmanager
def _index_copy(repo: Repository) -> Iterator[Git]:
    # `git commit -a` and `git commit FILE` hand their hooks an index other than the usual one.
    index = repo.root / os.environ.get("GIT_INDEX_FILE", "")
    if index.parent.resolve() != repo.git_dir or not index.is_file():
        index = repo.git_dir / "index"
    with scratch_objects(repo) as git, tempfile.TemporaryDirectory(prefix="supervise-") as folder:
        copy = Path(folder) / "index"
        if index.exists():
            shutil.copy2(index, copy)  # its mtime tells git which entries are too fresh to trust
        yield git.with_index(copy).using(*_SETTINGS)


def _baseline(repo: Repository, git: Git, head: str | None) -> str:
    """The tree that uncommitted work is compared with.

    During a merge, what the other side brings is not a change of this checkout's.
    """
    if head is None:
        return git.text("hash-object", "-t", "tree", "--stdin")
    merging = repo.git_dir / "MERGE_HEAD"  # always a file; git's commands give only its first line
    others = merging.read_text().split() if merging.exists() else []
    return automatic_merge(git, [head, *others]) if others else head


def _staged(git: Git, baseline: str, *flags: str) -> dict[str, ChangeKind]:
    fields = git.paths("diff-index", "--cached", *RAW_DIFF, *flags, baseline, "--")
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return {path: _KINDS.get(header[-1], "modified") for header, path in pairs}


def _forget_shortcuts(repo: Repository, git: Git) -> None:
    """Enters anew each entry that git would take on trust, so that status reads its file."""
    sparse = repo.flag("core.sparseCheckout")
    doubtful = []
    for record in git.paths("ls-files", "-z", "--stage", "-v"):
        tag, entry = record[0], record[2:]
        if tag in "Mm":  # in conflict, and so reported anyway
            continue
        stat = None
        with suppress(FileNotFoundError, NotADirectoryError):
            stat = os.lstat(f"{repo.root}/" + entry.partition("\t")[2])
        if stat is None and sparse and tag in "Ss":
            continue
        # git compares whole seconds, and so can miss an edit whose mtime was set back.
        if tag != "H" or (stat and int(stat.st_mtime) != int(stat.st_ctime)):
            doubtful.append(entry)
    if doubtful:
        git.run("update-index", "-z", "--index-info", stdin=join_z(doubtful))
