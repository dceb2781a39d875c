"""Recognising the user's ignored files where a child has moved or copied them, so that none is committed."""

import contextlib
import filecmp
import itertools
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from supervisor.git.entries import raw_blob_id
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked, join, parents, within
from supervisor.workspaces.products import checks_itself, is_installed, looks_built

_MOST_FILES = 20_000
#: Shorter content, such as "1" or "true", is equal by chance.
_TELLING_BYTES = 8
_SETTINGS_BYTES = 1 << 16


class PrivateFiles:
    """The user's ignored files, as one run knows them.

    Dependencies, caches and build output are not private: a child may make the same.
    """

    def __init__(self, repo: Repository, tracked: Tracked, ignored: Sequence[str]) -> None:
        self._repo, self._tracked = repo, tracked
        self._ignored = [path for path in ignored if path not in repo.lent]

    def look(self) -> None:
        """Notes where the private files are now. Otherwise that waits for the first question."""
        self._by_size  # noqa: B018

    def among(
        self,
        paths: Collection[str],
        deleted: Collection[str],
        commit: str,
        files: Path,
        touched: Container[str],
    ) -> dict[str, str]:
        """Those of a workspace's `paths` that are the user's, each with where the user has it."""

        is_gone = partial(self.is_gone, files, touched)
        if not paths or not self._ignored:
            return {}
        found = dict(_carried_along(paths, deleted, filter(is_gone, self._ignored))) if deleted else {}
        blobs = cache(lambda: {blob.id for _, blob in self._tracked.under(commit)})
        for path in (path for path in paths if path not in found):
            with contextlib.suppress(OSError):
                # What the commit holds too is no secret, as when .env began as a copy of .env.example.
                original = self._original(files, path, is_gone)
                if original and raw_blob_id(self._repo.object_format, files / path) not in blobs():
                    found[path] = original
        return found

    def is_gone(self, files: Path, touched: Container[str], path: str) -> bool:
        """Whether a workspace no longer has this file of the user's."""
        return (files == self._repo.root or within(path, touched)) and not os.path.lexists(files / path)

    def went_along(self, path: str, original: str, commit: str, added: Container[str]) -> bool:
        """Whether `path` is a copy of a private file only because its directory was copied."""
        old, new = os.path.dirname(original), os.path.dirname(path)
        while old and os.path.basename(original) == os.path.basename(path):
            if any(
                join(new, name.removeprefix(f"{old}/")) in added
                for name, _ in self._tracked.under(commit, old)
            ):
                return True
            original, path, old, new = old, new, os.path.dirname(old), os.path.dirname(new)
        return False

    def _original(self, files: Path, path: str, is_gone: Callable[[str], bool]) -> str | None:
        status = os.lstat(file := files / path)
        if not stat.S_ISREG(status.st_mode) or not self._by_size:
            return None
        # A copy workspace rewrites the checkout's path in files such as .env.
        small = status.st_size <= _SETTINGS_BYTES
        text = file.read_bytes().replace(bytes(files), bytes(self._repo.root)) if small else None
        for original, was in self._by_size.get(status.st_size if text is None else len(text), ()):
            if os.path.samestat(status, was) and status.st_mtime_ns == was.st_mtime_ns:
                return original  # moved within the checkout itself, so there is nothing left to compare with
            same_name = os.path.basename(original) == os.path.basename(path)
            if original != path and (status.st_size >= _TELLING_BYTES or same_name or is_gone(original)):
                theirs = self._repo.root / original
                with contextlib.suppress(OSError):
                    if (
                        filecmp.cmp(file, theirs, shallow=False)
                        if text is None
                        else text == theirs.read_bytes()
                    ):
                        return original
        return None

    @cached_property
    def _by_size(self) -> dict[int, list[tuple[str, os.stat_result]]]:
        found: dict[int, list[tuple[str, os.stat_result]]] = {}
        for path, status in itertools.islice(self._files(), _MOST_FILES):
            if status.st_size and path not in self._repo.lent:
                found.setdefault(status.st_size, []).append((path, status))
        return found

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        """The private files, shallowest first, so that a large directory of data does not crowd out keys."""
        root = self._repo.root

        def exists(path: str) -> bool:
            return os.path.lexists(root / path)

        pending = [path for path in self._ignored if not looks_built(root, path, exists)]
        for path in pending:
            with contextlib.suppress(OSError):
                if "cache" in path.rpartition("/")[2].lower() and os.path.isdir(root / path):
                    continue
                status = os.lstat(root / path)
                if stat.S_ISREG(status.st_mode):
                    yield path, status
                elif (
                    stat.S_ISDIR(status.st_mode)
                    and not is_installed(root, path)
                    and not checks_itself(root, path)
                ):
                    pending += (join(path, name) for name in os.listdir(root / path) if name != ".git")


def _carried_along(
    paths: Collection[str], deleted: Collection[str], gone: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Ignored paths that went with a renamed directory, edited or not. Its tracked files show where to."""
    by_name: dict[str, list[str]] = {}
    for original in gone:
        by_name.setdefault(os.path.basename(original), []).append(original)
    present = set(paths)

    @cache
    def was_renamed(old: str, new: str) -> bool:
        inside = (path.removeprefix(f"{old}/") for path in deleted if path.startswith(f"{old}/"))
        if any(join(new, path) in present for path in inside):
            return True
        (old_parent, old_name), (new_parent, new_name) = os.path.split(old), os.path.split(new)
        return bool(old_parent) and old_name == new_name and was_renamed(old_parent, new_parent)

    for path in paths if by_name else ():
        for top in (path, *parents(path)):
            for original in by_name.get(os.path.basename(top), ()):
                if was_renamed(os.path.dirname(original), os.path.dirname(top)):
                    yield path, original + path.removeprefix(top)
