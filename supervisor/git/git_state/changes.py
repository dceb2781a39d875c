"""Describing, saving and undoing what a wave did to `.git`."""

import os
import time
from pathlib import Path

from boundary.words import abridged
from supervisor.git.command import Git, GitError, join_z
from supervisor.git.git_state.attribution import attribute
from supervisor.git.git_state.snapshot import GitState, LogEntry, read_log
from supervisor.git.repository import Repository
from supervisor.git.trace import GitCommand

_LOCK_PATIENCE = 3.0


class GitStateChanges:
    """The changes to `.git` since a snapshot. Only those that can be pinned on the wave are undone."""

    def __init__(self, repo: Repository, before: GitState, commands: list[GitCommand]) -> None:
        self._repo, self._before, self._after = repo, before, GitState.of(repo)
        self._pinned = attribute(before, self._after, commands)
        #: What else changed, and is left as it is.
        self.unexplained = self._pinned.unexplained

    def describe(self) -> list[str]:
        """What the wave did, in a few words for each thing."""
        before, after, pinned = self._before, self._after, self._pinned
        moved = [name.split("/", 2)[-1] for name in pinned.refs]
        edited = ["config"] * bool(pinned.settings) + [file.name for file in pinned.files]
        found = {
            f"switched to {after.branch or 'a detached HEAD'}": before.branch != after.branch,
            f"committed to or moved {abridged(moved)}": moved,
            "used the stash": pinned.stashes_added or pinned.stashes_removed,
            f"began a {after.operation}": after.operation and not before.operation,
            f"edited git's {abridged(edited)}": edited,
        }
        fallback = {
            "reset or switched HEAD": pinned.head_moved or before.head != after.head,
            "changed the index": before.staged != after.staged,
        }
        return [what for what, seen in found.items() if seen] or [
            what for what, seen in fallback.items() if seen
        ]

    def at_risk(self, scratch: Path) -> dict[str, str]:
        """Commits that hold what `undo` would destroy."""
        git, before, after, pinned = self._repo.git, self._before, self._after, self._pinned
        known = {before.head, *before.refs.values(), *(id for id, _ in before.stash)}
        named = {name.split("/", 2)[-1]: after.refs.get(name) for name in pinned.refs} | {"head": after.head}
        for number, (id, _) in enumerate(pinned.stashes_added):
            named[f"stash-{number}" if number else "stash"] = id
        if before.head and before.staged != after.staged:
            scratch.write_bytes(after.index[0])
            tree = git.with_index(scratch).attempt("write-tree")  # an index in conflict has no tree
            if tree.status == 0:
                args = ("--no-gpg-sign", "-m", "What was staged", "-p", before.head)
                named["index"] = git.text("commit-tree", *args, tree.stdout.decode().strip())
        if written := {file.name: after.files[file][0] for file in pinned.files if file in after.files}:
            named["git-files"] = _commit_of(git, written)
        distinct = {id: name for name, id in reversed(named.items()) if id and id not in known}
        return {name: id for id, name in distinct.items()}

    def undo(self) -> None:
        """Puts `.git` back as it was. The working tree's files are left as they are."""
        git, before, after = self._repo.git, self._before, self._after
        self._restore_files()
        self._restore_settings()
        if after.operation and not before.operation:
            git.run(after.operation, "--quit")
        for name in sorted(self._pinned.refs, key=before.refs.__contains__):  # deletions make room
            change = (name, before.refs[name]) if name in before.refs else ("-d", name)
            # With the value that was judged, git refuses if somebody has moved the ref since.
            reason = "supervise: undo an agent's change"
            git.run("update-ref", "--no-deref", "-m", reason, *change, after.refs.get(name, ""))
        if before.branch and before.branch != after.branch:
            git.run("symbolic-ref", "HEAD", f"refs/heads/{before.branch}")
        elif before.head and not before.branch and (after.branch or before.head != after.head):
            git.run("update-ref", "--no-deref", "HEAD", before.head)
        self._restore_stash()
        if before.staged != after.staged:
            _restore_index(self._repo.git_dir / "index", *before.index)

    def _restore_files(self) -> None:
        for file in self._pinned.files:
            if file in self._before.files:
                content, mode = self._before.files[file]
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(content)
                file.chmod(mode)
            else:
                file.unlink()

    def _restore_settings(self) -> None:
        git = self._repo.git
        for key in self._pinned.settings:
            values = self._before.settings.get(key, [])
            first = ("--replace-all", "--", key, values[0]) if values else ("--unset-all", "--", key)
            git.run("config", "--local", *first)
            for value in values[1:]:
                git.run("config", "--local", "--add", "--", key, value)

    def _restore_stash(self) -> None:
        for entry in self._pinned.stashes_added:
            self._drop_stash(entry)
        if not (removed := self._pinned.stashes_removed):
            return
        found, earlier = self._stash(), self._before.stash
        wanted = [entry for entry in found if entry not in earlier]
        wanted += (entry for entry in earlier if entry in found or entry in removed)
        # git adds only at the top, so what lies above a gap is stored again before its old copy goes.
        above = wanted[: wanted.index(removed[-1]) + 1]
        for commit, message in reversed(above):
            self._repo.git.run("stash", "store", "--quiet", f"--message={message}", commit)
        for entry in above:
            if entry not in removed:
                self._drop_stash(entry)

    def _drop_stash(self, entry: LogEntry) -> None:
        """Drops a stash entry's oldest copy. The list is read anew, since the user may be adding to it."""
        if places := [place for place, each in enumerate(self._stash()) if each == entry]:
            self._repo.git.run("stash", "drop", "--quiet", f"stash@{{{places[-1]}}}")

    def _stash(self) -> list[LogEntry]:
        return read_log(self._repo.git, "refs/stash") if self._repo.lookup("refs/stash") else []


def _commit_of(git: Git, files: dict[str, bytes]) -> str:
    blobs = {name: git.text("hash-object", "-w", "--stdin", stdin=data) for name, data in files.items()}
    tree = git.text("mktree", "-z", stdin=join_z(f"100644 blob {id}\t{name}" for name, id in blobs.items()))
    return git.text("commit-tree", "--no-gpg-sign", "-m", "Files written in .git", tree)


def _restore_index(index: Path, content: bytes, written: int) -> None:
    """Puts the index back as it was, under git's lock.

    The slow part comes before the lock is taken, so that a full disk or a kill does not leave that.
    """
    ready, lock = index.with_name("supervise-shared.index"), index.with_name("index.lock")
    try:
        ready.write_bytes(content)
        os.utime(ready, ns=(written, written))  # by this git knows which entries are too fresh to trust
        _take(lock)
        try:
            ready.replace(index)
        finally:
            lock.unlink()
    finally:
        ready.unlink(missing_ok=True)


def _take(lock: Path) -> None:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            lock.touch(exist_ok=False)
            return
        except FileExistsError:
            if time.monotonic() > deadline:
                raise GitError(f"{lock} is in the way", "remove it if no git is running") from None
            time.sleep(0.1)
