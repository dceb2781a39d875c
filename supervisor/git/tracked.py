"""What commits hold, read without a process per question. Submodules count as directories."""

import functools
import hashlib
import os
from collections.abc import Container, Iterator
from pathlib import Path

from supervisor.git.command import Git
from supervisor.git.entries import GITLINK, TREE, Blob, Entry
from supervisor.git.reader import ObjectReader
from supervisor.git.repository import Repository

_FOLDERS = (TREE, GITLINK)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parents(path: str) -> Iterator[str]:
    """The directories above `path`, innermost first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def within(path: str, roots: Container[str]) -> bool:
    return path in roots or any(parent in roots for parent in parents(path))


def quoted(text: str) -> str:
    """`text` quoted for a config file, or for a list of alternates."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def checked_out_submodules(root: Path) -> list[str]:
    """The paths of the submodules, nested ones too, that the user has checked out."""
    if not (root / ".gitmodules").is_file():
        return []
    asked = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    found = []
    for item in Git(root).paths(*asked, ok=(0, 1)):
        path = item.partition("\n")[2].rstrip("/")
        if {"", ".", ".."}.isdisjoint(path.split("/")) and (root / path / ".git").exists():
            found += [path, *(join(path, inner) for inner in checked_out_submodules(root / path))]
    return found


def _submodule_stores(repo: Repository) -> list[str]:
    stores = [str(repo.root / path / ".git" / "objects") for path in checked_out_submodules(repo.root)]
    for top in {repo.git_dir, repo.common_dir}:
        for folder, folders, files in os.walk(top / "modules"):
            if "objects" in folders and "HEAD" in files:
                stores.append(os.path.join(folder, "objects"))
                folders[:] = {"modules"}.intersection(folders)
    return [store for store in stores if os.path.isdir(store)]


class Tracked(ObjectReader):
    """The files of commits, with those of their submodules. Safe from any thread.

    A submodule whose commit is not on this machine is empty.
    """

    folder_modes = _FOLDERS

    def __init__(self, repo: Repository) -> None:
        self._attributes = repo.common_dir / "info" / "attributes"
        self._stores = stores = ":".join(map(quoted, sorted(_submodule_stores(repo))))
        #: Variables with which git reads the submodules' objects too. Not for writing: it would skip them.
        self.with_submodules = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": stores} if stores else {}
        self._git = repo.git.using(GIT_NO_LAZY_FETCH="1", **self.with_submodules)
        super().__init__(self._git, cached_trees=4096)

    @functools.cached_property
    def config(self) -> dict[str, str]:
        """The checkout's settings."""
        items = (item.partition("\n") for item in self._git.paths("config", "--list", "-z"))
        return {key: value if separator else "true" for key, separator, value in items}

    @functools.cached_property
    def has_own_filters(self) -> bool:
        """Whether there is a filter other than LFS. It may look for its keys in the git directory."""
        return any(key.startswith("filter.") and not key.startswith("filter.lfs.") for key in self.config)

    @functools.cached_property
    def conversions(self) -> str:
        """A digest of whatever, outside a commit, decides the bytes of its checked-out files."""
        prefixes = ("filter.", "core.autocrlf", "core.eol", "core.symlinks", "core.attributesfile")
        settings = sorted(item for item in self.config.items() if item[0].startswith(prefixes))
        attributes = self._attributes.read_bytes() if self._attributes.is_file() else b""
        return hashlib.sha256(ascii((settings, attributes, self._stores)).encode()).hexdigest()

    def children(self, commit: str, path: str = "") -> dict[str, Blob]:
        return self.inside(self.get(commit, path))

    def under(self, commit: str, path: str = "") -> Iterator[tuple[str, Blob]]:
        """The files, links and submodules at or below `path`."""
        return (item for item in self._walk(path, self.get(commit, path)) if item[1].mode != TREE)

    def directories(self, commit: str, path: str = "") -> Iterator[str]:
        """The directories at or below `path`, parents first, without the root."""
        walk = self._walk(path, self.get(commit, path))
        return (found for found, blob in walk if found and blob.mode in _FOLDERS)

    def is_file(self, commit: str, path: str) -> bool:
        blob = self.get(commit, path)
        return blob is not None and blob.mode not in _FOLDERS

    def submodule_of(self, commit: str, path: str) -> str | None:
        """The outermost submodule that `path` lies inside."""
        found: Blob | None = Blob(TREE, commit)
        names = path.split("/")
        for depth, name in enumerate(names[:-1], 1):
            found = self.inside(found).get(name)
            if found and found.mode == GITLINK:
                return "/".join(names[:depth])
        return None

    def beside(self, commit: str, paths: list[str], *names: str) -> dict[str, Blob]:
        """The files called `names`, such as .gitattributes, in every directory above `paths`."""
        folders = {"", *(parent for path in paths for parent in parents(path))}
        return {
            join(folder, name): blob
            for folder in folders
            for name in names
            if (blob := self.children(commit, folder).get(name)) and blob.mode.startswith("100")
        }

    def diff(self, old: str | None, new: str) -> list[Entry]:
        return list(self._diff("", Blob(TREE, old) if old else None, Blob(TREE, new)))

    def _walk(self, path: str, blob: Blob | None) -> Iterator[tuple[str, Blob]]:
        pending = [(path, blob)] if blob else []
        while pending:
            path, blob = item = pending.pop()
            yield item
            if blob.mode in _FOLDERS:
                pending += [(join(path, name), child) for name, child in self.inside(blob).items()]

    def _diff(self, path: str, old: Blob | None, new: Blob | None) -> Iterator[Entry]:
        before, after = (blob if blob and blob.mode != TREE else None for blob in (old, new))
        if before != after:
            yield Entry(path, before, after)
        olds, news = self.inside(old), self.inside(new)
        for name in {**olds, **news}:
            was, now = olds.get(name), news.get(name)
            if was is None and now and now.mode not in _FOLDERS:
                yield Entry(join(path, name), None, now)
            elif was != now:
                yield from self._diff(join(path, name), was, now)
