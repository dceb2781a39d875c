"""A commit's tracked files in a directory of our own, as a checkout would hold them."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from supervisor.git.command import GitError, join_z
from supervisor.git.entries import GITLINK, Blob, Entry
from supervisor.git.ignored import edited_paths
from supervisor.git.indexfile import Index, is_whole, record
from supervisor.git.removal import remove_files
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked

#: Our indexes hold times and sizes only, so that they suit any copy or mount of the files.
LOOSE_STAT = ("core.checkStat=minimal", "core.trustctime=false")
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n")


class Export:
    """A directory that is kept in step with a commit.

    Files that it did not write are left alone, unless they are in the way.
    """

    def __init__(self, repo: Repository, tracked: Tracked, directory: Path) -> None:
        self.repo, self.tracked, self.directory = repo, tracked, directory
        self._index_file = directory.with_name(directory.name + ".index")
        self._stamp = directory.with_name(directory.name + ".commit")
        #: None if the directory is new, or an update was cut short.
        self.commit: str | None = None
        with contextlib.suppress(OSError):
            commit, _, settings = self._stamp.read_text().partition(" ")
            intact = directory.is_dir() and settings == tracked.conversions
            if intact and is_whole(repo.object_format, self._index_file) and tracked.find(commit):
                self.commit = commit

    def update(self, commit: str) -> list[Entry]:
        """Brings the directory to `commit`, and returns what was written or removed."""
        if commit == self.commit:
            return []
        entries, old = self._diff(self.commit, commit), self.commit
        self._stamp.unlink(missing_ok=True)
        self.commit = None
        if old is None:
            _clear(self.directory)
            self.directory.mkdir(parents=True)
            self._index = Index(self.repo.object_format)
        stale = {path: was for path, was, now in entries if was and was != now}
        remove_files(
            self.directory,
            stale,
            folders=(path for path, was in stale.items() if was.mode == GITLINK),
            keep=lambda folder: bool(self.tracked.get(commit, folder)),
        )
        self._write(commit, {entry.path: entry.new for entry in entries if entry.new}, self.directory)
        self._save(self._patched(commit, entries, self.directory))
        self._stamp.write_text(f"{commit} {self.tracked.conversions}")
        self.commit = commit
        return entries

    def restore(self, paths: Iterable[str]) -> None:
        """Writes these tracked files afresh."""
        assert self.commit
        blobs = {path: blob for path in paths if (blob := self.tracked.get(self.commit, path))}
        self._write(self.commit, blobs, self.directory)

    def write_delta(self, commit: str, directory: Path) -> list[Entry]:
        """Writes elsewhere the files in which `commit` differs. Deletions are the caller's."""
        entries = self._diff(self.commit, commit)
        directory.mkdir(parents=True, exist_ok=True)
        self._write(commit, {entry.path: entry.new for entry in entries if entry.new}, directory)
        return entries

    def write_index(self, commit: str, target: Path, delta: Path | None = None) -> None:
        """Writes an index of `commit`, with which git need not read the files."""
        if commit != self.commit:
            self._patched(commit, self._diff(self.commit, commit), delta).write(target)
            return
        try:
            os.link(self._index_file, target)  # git replaces an index, and never writes into one
        except OSError:
            shutil.copy2(self._index_file, target)

    def sync_times(self, *, rewind: bool = True) -> list[str]:
        """Gives files the times of the user's, so that their build output counts as fresh.

        Where the user's file differs, ours is made newer than anything built from theirs.
        Without `rewind`, only that is done: for when something was already built from our files.
        Returns the paths whose time changed.
        """
        assert self.commit
        names = ("--name-only", "-z", "--no-renames", "--ignore-submodules=all")
        ours = self.repo.git.with_index(self._index_file).using(*LOOSE_STAT)
        paths = ours.paths("diff-files", "--diff-filter=MT", *names)
        if not paths:
            return []
        edited = edited_paths(self.repo, self.commit, paths)
        paths = paths if rewind else [path for path in paths if path in edited]
        records, now = {}, time.time_ns()
        for path in paths:
            mine = f"{self.directory}/{path}"
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                theirs = os.lstat(f"{self.repo.root}/{path}")
                same = path not in edited and theirs.st_size == os.lstat(mine).st_size
                os.utime(mine, ns=(now, theirs.st_mtime_ns if same else now), follow_symlinks=False)
                if blob := self.tracked.get(self.commit, path):
                    records[path] = record(path, blob, os.lstat(mine))
        self._save(self._index.patched(records))
        return paths

    @cached_property
    def _index(self) -> Index:
        return Index(self.repo.object_format, self._index_file.read_bytes())

    def _save(self, index: Index) -> None:
        index.write(self._index_file)
        self._index = index

    def _diff(self, old: str | None, new: str) -> list[Entry]:
        """The entries to write or remove, with the files that new attributes may convert differently."""
        entries = {entry.path: entry for entry in self.tracked.diff(old, new)}
        for path in list(entries) if old else ():
            folder, _, name = path.rpartition("/")
            if name == ".gitattributes":
                for below, blob in self.tracked.under(new, folder):
                    entries.setdefault(below, Entry(below, blob, blob))
        return list(entries.values())

    def _patched(self, commit: str, entries: list[Entry], files: Path | None) -> Index:
        records: dict[str, bytes | None] = {}
        for path, _, new in entries:
            if not new or (self.tracked.with_submodules and self.tracked.submodule_of(commit, path)):
                records[path] = None
            else:
                records[path] = record(path, new, os.lstat(f"{files}/{path}") if files else None)
        return self._index.patched(records)

    def _write(self, commit: str, blobs: dict[str, Blob], directory: Path) -> None:
        files = [path for path, blob in blobs.items() if blob.mode != GITLINK]
        if files:
            listed = self.tracked.beside(commit, files, ".gitattributes") | {
                path: blobs[path] for path in files
            }
            records = {path: record(path, blob) for path, blob in listed.items()}
            with tempfile.TemporaryDirectory(dir=self.directory.parent, prefix="scratch-") as scratch:
                index = Path(scratch, "index")
                Index.build(self.repo.object_format, records).write(index)
                git = self.repo.over(directory, index).using(
                    "checkout.workers=0", GIT_LFS_SKIP_SMUDGE="1", **self.tracked.with_submodules
                )
                result = git.attempt("checkout-index", "--force", "-z", "--stdin", stdin=join_z(files))
            if result.status != 0:
                raise GitError(
                    f"cannot write the files of {commit[:12]} into a workspace: {result.complaint}",
                    "check that the disk has room, and that the repository's filters work",
                )
            self._fill_pointers(files, directory)
        for path in blobs.keys() - files:
            if not (directory / path).is_dir():
                _clear(directory / path)
                (directory / path).mkdir(parents=True)

    def _fill_pointers(self, files: list[str], directory: Path) -> None:
        """Replaces LFS pointers by the content that is on this machine. Nothing is downloaded."""
        store = self.repo.common_dir / "lfs" / "objects"
        if "filter.lfs.clean" not in self.tracked.config or not store.is_dir():
            return
        small = [path for path in files if 100 < os.lstat(directory / path).st_size < 200]
        answers = self.repo.git.paths("check-attr", "-z", "--stdin", "filter", stdin=join_z(small))
        for path, name in zip(answers[::3], answers[2::3], strict=True):
            file = directory / path
            if name == "lfs" and not file.is_symlink() and (match := _LFS_POINTER.match(file.read_bytes())):
                oid = match[1].decode()
                if (content := store / oid[:2] / oid[2:4] / oid).is_file():
                    shutil.copyfile(content, file)


def _clear(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
