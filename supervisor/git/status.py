"""`git status` over the paths that were touched in a workspace, against the commit it started from.

It uses the real git directory and an index of just those paths, so nothing that a child did to its
own repository counts, and the cost follows the size of the change.
"""

import errno
import os
import re
import stat
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from boundary.patterns import canonical
from supervisor.git.command import Git, GitError, join_z, split_z
from supervisor.git.entries import GITLINK, Blob, Entry, raw_blob_id
from supervisor.git.ignore_rules import check_ignore
from supervisor.git.indexfile import Index, record
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked, parents, quoted, within

_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=none")
_RULES = (".gitignore", ".gitattributes")
# What git could not read is only a warning to it. "Unable to access" is about files of rules.
_UNREAD = re.compile(rb"^(?!warning: unable to access).*(Permission denied|could not open)", re.MULTILINE)
_REQUIRED = re.compile(r"filter\..+\.required")
_PLACEHOLDER = ".supervise-placeholder"
# git tries every pathspec on every path, and a command line has a limit.
_BATCH_PATHS, _BATCH_CHARACTERS = 500, 50_000


class Status(msgspec.Struct):
    """What differs between a workspace's files and its commit."""

    #: Their new content is in the real repository. Paths inside submodules are among them.
    entries: list[Entry] = msgspec.field(default_factory=list)
    #: Files that git will not store, for their names or their content, with why.
    refused: dict[str, str] = msgspec.field(default_factory=dict)
    #: Those of the unreadable paths that count, as git does not ignore them.
    unreadable: dict[str, str] = msgspec.field(default_factory=dict)
    #: What `private` picked out. None of it is stored.
    private: dict[str, str] = msgspec.field(default_factory=dict)
    #: Directories with a `.git` of their own.
    nested: list[str] = msgspec.field(default_factory=list)


class StatusReader(msgspec.Struct, frozen=True):
    """Compares the touched paths of one workspace with its commit, and stores what changed."""

    repo: Repository
    tracked: Tracked
    commit: str
    #: Holds what was touched. It may lack all else.
    files: Path
    #: An empty directory.
    scratch: Path
    #: From `unborn_git_dir`.
    unborn: Path
    _names: dict[str, set[str]] = msgspec.field(default_factory=dict)

    def status(
        self,
        touched: Iterable[str],
        foreign: Container[str],
        unreadable: Mapping[str, str],
        private: Callable[[Collection[str], Collection[str]], dict[str, str]],
    ) -> Status:
        """What differs at or below the touched paths. New files within `foreign` are left out.

        `private` is given the files to store and those that are gone, and picks out what must not be stored.
        """
        status = Status()
        paths = [path for path in self._topmost(touched, foreign) if not within(path, unreadable)]
        old = {path: blob for top in paths for path, blob in self._under(top, unreadable)}
        links = {path: old.pop(path) for path, blob in list(old.items()) if blob.mode == GITLINK}
        suspects = {
            path for batch in _batches(paths) for path in self._differing(batch, status.nested, unreadable)
        }
        added = [path for path in suspects if path not in old and not within(path, foreign)]
        added = self._not_ignored([path for path in added if not within(path, unreadable)], paths)
        present = [path for path in suspects if path in old and self._is(path, _is_content)]
        gone = (suspects & old.keys()).difference(present)
        status.private = private(present + added, gone)
        wanted = [path for path in present + added if path not in status.private]
        new = self._store(wanted, old, gone, status.refused)
        # A submodule that gave way to a file is one change, not two.
        old |= {path: link for path, link in links.items() if not self._is(path, stat.S_ISDIR)}
        gone |= (links.keys() & old.keys()).difference(new)
        status.entries = [Entry(path, old[path], None) for path in gone]
        for path in wanted:
            if path not in new:
                status.refused.setdefault(path, "git does not allow this name")
            elif new[path] != old.get(path) and (entry := self._without_phantom(path, old, new[path])):
                status.entries.append(entry)
        status.entries.sort(key=lambda entry: entry.path)
        strange = [path for path in unreadable if not self.tracked.get(self.commit, path)]
        ignored = {path for path in strange if within(path, foreign)} | self._ignored(strange, self.files)
        status.unreadable = {path: why for path, why in unreadable.items() if path not in ignored}
        return status

    def _under(self, top: str, unreadable: Container[str]) -> Iterator[tuple[str, Blob]]:
        items = self.tracked.under(self.commit, top)
        return (item for item in items if not within(item[0], unreadable)) if unreadable else items

    def _topmost(self, touched: Iterable[str], foreign: Container[str]) -> list[str]:
        paths = set()
        for path in touched:
            if path.partition("/")[0] == ".git":
                continue
            # A file that became a directory is gone, whether or not the caller names it.
            path = next((up for up in parents(path) if self.tracked.is_file(self.commit, up)), path)
            if not within(path, foreign) or self.tracked.get(self.commit, path):
                paths.add(path)
        return sorted(path for path in paths if not within(path.rpartition("/")[0], paths))

    def _differing(self, paths: list[str], nested: list[str], unreadable: Container[str]) -> Iterator[str]:
        old = {
            path: blob for top in paths for path, blob in self._under(top, unreadable) if blob.mode != GITLINK
        }
        # git enters a nested repository only if the index has a path inside it.
        entered = {up for path in paths for up in parents(path) if self._is(f"{up}/.git", bool)}
        placeholder = Blob("100644", raw_blob_id(self.repo.object_format, Path(os.devnull)))
        # Left in the index, a file would hide a repository that took its place.
        gone = {path for path in old if not self._is(path, _is_content)}
        listed = {path: blob for path, blob in old.items() if path not in gone}
        while True:
            extra = {f"{folder}/{_PLACEHOLDER}": placeholder for folder in entered}
            git = self._git(listed | extra, [*paths, *old], gone).using(
                LC_ALL="C", **self.tracked.with_submodules
            )
            # A file that its filter refuses then counts as changed, and is refused alone when it is stored.
            git = git.configured({key: "false" for key in self.tracked.config if _REQUIRED.fullmatch(key)})
            result = git.using(GIT_DIR=str(self.unborn)).attempt(*_STATUS, "--", *paths)
            if result.status != 0 or (_UNREAD.search(result.stderr) and not unreadable):
                raise GitError(f"git status failed: {result.complaint}")
            lines = split_z(result.stdout)
            closed = {line[2:-1] for line in lines if line[0] == "?" and line.endswith("/")}
            if not closed:
                break
            if closed <= entered:
                raise GitError(f"git status cannot look inside {min(closed)}")
            entered |= closed
        nested += sorted(entered.difference(nested))
        yield from gone
        for line in lines:
            if line[0] == "?":
                yield line[2:]
            elif line[0] == "1" and line[3] != "." and (path := line.split(" ", 8)[8]) in old:
                yield path

    def _not_ignored(self, added: list[str], touched: list[str]) -> list[str]:
        """Those of the added paths that the commit's rules do not ignore either.

        Status went by the workspace's rules. If they may have changed, the commit's apply as well.
        """
        rules = self.tracked.beside(self.commit, added, ".gitignore")
        candidates = {f"{up}/.gitignore" for path in added for up in parents(path)} | {".gitignore"}
        tops = set(touched)
        if not added or not any(
            within(path, tops) and (path in rules or self._is(path, bool)) for path in candidates
        ):
            return added
        (empty := self.scratch / "empty").mkdir()
        ignored = self._ignored(added, empty)
        return [path for path in added if path not in ignored]

    def _ignored(self, paths: list[str], work_tree: Path) -> set[str]:
        """Those of `paths` that the rules in `work_tree` ignore, or where it has none, the commit's."""
        if not paths:
            return set()
        git = self._git({}, paths).using(GIT_WORK_TREE=str(work_tree), **self.tracked.with_submodules)
        return check_ignore(git.at(work_tree), paths)

    def _store(
        self, paths: list[str], old: dict[str, Blob], gone: set[str], refused: dict[str, str]
    ) -> dict[str, Blob]:
        """Stores the files, and notes in `refused` those that git will not take.

        One file fails the whole command, so the files are halved until it stands alone.
        """
        if not paths:
            return {}
        git = self._git({path: old[path] for path in paths if path in old}, paths, gone)
        result = git.attempt("update-index", "--add", "--replace", "-z", "--stdin", stdin=join_z(paths))
        if result.status == 0:
            stored = dict(Index(self.repo.object_format, (self.scratch / "index").read_bytes()).items())
            return {path: stored[path] for path in paths if path in stored}
        if half := len(paths) // 2:
            return self._store(paths[:half], old, gone, refused) | self._store(
                paths[half:], old, gone, refused
            )
        # These fail too if the fault is not the file's, as when a disk is full.
        git.run("update-index", "--force-write-index")
        if self._is(paths[0], stat.S_ISREG):
            git.run("hash-object", "-w", "--no-filters", "--", paths[0])
        refused[paths[0]] = "git refuses it: " + result.complaint.split("\n")[-1].removeprefix("fatal: ")
        return {}

    def _without_phantom(self, path: str, old: dict[str, Blob], new: Blob) -> Entry | None:
        """The path's entry, or None if only git's conversion makes it differ.

        A blob with CRLF under a `text` attribute differs from itself once git has converted it.
        """
        was = old.get(path)
        is_suspect = was and was.id != new.id and self._is(path, stat.S_ISREG)
        if was and is_suspect and raw_blob_id(self.repo.object_format, self.files / path) == was.id:
            new = Blob(new.mode, was.id)
        return Entry(path, was, new) if was != new else None

    def _git(self, listed: dict[str, Blob], near: list[str], gone: Container[str] = ()) -> Git:
        """A git whose index holds `listed`, and the commit's rule files for the paths `near`."""
        rules = self.tracked.beside(self.commit, near, *_RULES)
        records = {path: record(path, blob, absent=True) for path, blob in rules.items() if path not in gone}
        records |= {path: record(path, blob) for path, blob in listed.items()}
        Index.build(self.repo.object_format, records, version=3).write(self.scratch / "index")
        return self.repo.over(self.files, self.scratch / "index").using(
            "core.fileMode=true", "index.threads=1", "core.preloadIndex=false"
        )

    def _is(self, path: str, kind: Callable[[int], bool]) -> bool:
        """Whether `path` is of this kind, and the way there leads through no link."""
        try:
            found = kind(os.lstat(f"{self.files}/{path}").st_mode)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return False
            raise
        if not found or any(os.path.islink(f"{self.files}/{up}") for up in parents(path)):
            return False
        ignores_case = self.tracked.config.get("core.ignorecase") == "true"
        return not ignores_case or all(map(self._is_spelled_so, (path, *parents(path))))

    def _is_spelled_so(self, path: str) -> bool:
        """Whether the disk spells the path's last name exactly so.

        A disk that ignores case would otherwise hide that readme.md was renamed to README.md.
        """
        folder, _, name = path.rpartition("/")
        if folder not in self._names:
            self._names[folder] = set(map(canonical, os.listdir(self.files / folder)))
        return canonical(name) in self._names[folder]


def unborn_git_dir(repo: Repository, tracked: Tracked) -> Path:
    """The real repository, seen from a HEAD without commits.

    Status would otherwise walk all of HEAD's trees, whatever the paths, for an answer that we do not use.
    """
    if tracked.config.get("extensions.refstorage", "files") != "files" or tracked.has_own_filters:
        return repo.git_dir
    folder = repo.git_dir / "supervise" / "unborn"  # below the real one, so that `includeIf` still matches
    own = repo.git_dir / "config.worktree"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in {
        "HEAD": b"ref: refs/heads/supervise-unborn\n",
        "commondir": os.fsencode(f"{repo.common_dir}\n"),
        own.name: os.fsencode(f"[include]\n\tpath = {quoted(str(own))}\n"),
    }.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != content:
            (folder / name).write_bytes(content)
    return folder


def _is_content(mode: int) -> bool:
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def _batches(paths: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += len(path)
        if len(batch) >= _BATCH_PATHS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
