"""Noticing and undoing what commands in the user's checkout do to `.git`."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from boundary.words import abridged
from supervisor.git.command import GitError
from supervisor.git.preflight import operation_in_progress
from supervisor.git.refs import ROOT, list_refs
from supervisor.git.repository import Repository

# An editor may fetch in the background, and the stash is compared entry by entry.
_UNWATCHED = (f"{ROOT}/", "refs/remotes/", "refs/prefetch/", "refs/stash")
_LOCK_PATIENCE = 3.0


@dataclass(frozen=True)
class GitState:
    branch: str | None
    head: str | None
    refs: dict[str, str]
    #: Newest first: each entry's commit and message.
    stash: list[tuple[str, str]]
    #: Configuration and hooks, with their modes.
    files: dict[Path, tuple[bytes, int]]
    staged: bytes
    index: tuple[bytes, int]
    #: Changes with a reset or a switch, even one that ends where it began.
    movements: tuple[object, ...]
    operation: str | None

    @classmethod
    def of(cls, repo: Repository) -> "GitState":
        git, common, index = repo.git, repo.common_dir, repo.git_dir / "index"
        refs = list_refs(git, "refs")
        stash = git.paths("stash", "list", "-z", "--format=%H %gs") if "refs/stash" in refs else []
        control = [common / "config", repo.git_dir / "config.worktree", *common.glob("hooks/*")]
        control += (common / "info" / name for name in ("exclude", "attributes", "sparse-checkout"))
        return cls(
            repo.current_branch(),
            repo.lookup("HEAD"),
            {name: id for name, id in refs.items() if not name.startswith(_UNWATCHED)},
            [(id, message) for id, _, message in (entry.partition(" ") for entry in stash)],
            {file: (file.read_bytes(), file.stat().st_mode) for file in control if file.is_file()},
            git.run("ls-files", "--stage", "-v", "-z"),
            (index.read_bytes(), index.stat().st_mtime_ns) if index.exists() else (b"", 0),
            tuple(_stamp(repo.git_dir / name) for name in ("ORIG_HEAD", "logs/HEAD")),
            operation_in_progress(repo),
        )


def _stamp(file: Path) -> object:
    with contextlib.suppress(FileNotFoundError):
        found = file.stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return None


def _moved(before: GitState, after: GitState) -> list[str]:
    return sorted(name for name in before.refs | after.refs if before.refs.get(name) != after.refs.get(name))


def describe(before: GitState, after: GitState) -> list[str]:
    """What was done, a few words for each thing."""
    moved = [name.split("/", 2)[-1] for name in _moved(before, after)]
    edited = [
        file.name for file in before.files | after.files if before.files.get(file) != after.files.get(file)
    ]
    found = {
        f"switched to {after.branch or 'a detached HEAD'}": before.branch != after.branch,
        f"committed to or moved {abridged(moved)}": moved,
        "used the stash": before.stash != after.stash,
        f"began a {after.operation}": after.operation and not before.operation,
        f"edited git's {abridged(edited)}": edited,
    }
    fallback = {
        "reset or switched HEAD": before.movements != after.movements,
        "changed the index": before.staged != after.staged,
    }
    return [what for what, seen in found.items() if seen] or [what for what, seen in fallback.items() if seen]


def at_risk(repo: Repository, before: GitState, after: GitState, scratch: Path) -> dict[str, str]:
    """The commits that `restore` would leave without a name."""
    known = {before.head, *before.refs.values(), *(id for id, _ in before.stash)}
    named = {name.split("/", 2)[-1]: id for name, id in after.refs.items()} | {"head": after.head}
    named |= {f"stash-{number}" if number else "stash": id for number, (id, _) in enumerate(after.stash)}
    if before.head and before.staged != after.staged:
        scratch.write_bytes(after.index[0])
        tree = repo.git.with_index(scratch).attempt("write-tree")  # an index in conflict has no tree
        if tree.status == 0:
            args = ("--no-gpg-sign", "-m", "What was staged", "-p", before.head, tree.stdout.decode().strip())
            named["index"] = repo.git.text("commit-tree", *args)
    distinct = {id: name for name, id in reversed(named.items()) if id and id not in known}
    return {name: id for id, name in distinct.items()}


def restore(repo: Repository, before: GitState, after: GitState) -> None:
    """Leaves the working tree's files as they are."""
    git = repo.git
    for file in after.files.keys() - before.files.keys():
        file.unlink()
    for file, (content, mode) in before.files.items():
        if after.files.get(file) != (content, mode):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
            file.chmod(mode)
    if after.operation and not before.operation:
        git.attempt(after.operation, "--quit")
    for name in sorted(_moved(before, after), key=before.refs.__contains__):  # deletions make room
        change = (name, before.refs[name]) if name in before.refs else ("-d", name)
        git.run("update-ref", "--no-deref", "-m", "supervise: undo a child's change", *change)
    if before.branch and before.branch != after.branch:
        git.run("symbolic-ref", "HEAD", f"refs/heads/{before.branch}")
    elif before.head and not before.branch and (after.branch or before.head != after.head):
        git.run("update-ref", "--no-deref", "HEAD", before.head)
    if before.stash != after.stash:
        _restore_stash(repo, before.stash, after.stash)
    if before.staged != after.staged:
        _restore_index(repo.git_dir / "index", *before.index)


def _restore_stash(repo: Repository, wanted: list[tuple[str, str]], found: list[tuple[str, str]]) -> None:
    while found != wanted[len(wanted) - len(found) :] or len(found) > len(wanted):
        repo.git.run("stash", "drop", "--quiet")
        found = found[1:]
    for commit, message in reversed(wanted[: len(wanted) - len(found)]):
        repo.git.run("stash", "store", "--quiet", f"--message={message}", commit)


def _restore_index(index: Path, content: bytes, written: int) -> None:
    lock, deadline = index.with_name("index.lock"), time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            with lock.open("xb") as file:
                file.write(content)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise GitError(f"{lock} is in the way", "remove it if no git is running") from None
            time.sleep(0.1)
    os.utime(lock, ns=(written, written))  # by this git knows which entries are too fresh to trust
    lock.replace(index)
