"""Recognising the user's ignored files where a child has moved or copied them, so that none is committed."""

import contextlib
import filecmp
import hashlib
import itertools
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked, join, parents, within
from supervisor.workspaces.products import checks_itself, is_installed, looks_built

_MOST_FILES = 20_000
#: Shorter content, such as "1" or "true", is equal by chance.
_TELLING_BYTES = 8


class PrivateFiles:
    """One for a run. Dependencies and build output are not private: a child may well vendor from them."""

    def __init__(self, repo: Repository, tracked: Tracked, ignored: Sequence[str]) -> None:
        self._repo, self._tracked = repo, tracked
        self._ignored = [path for path in ignored if path not in repo.lent]

    def look(self) -> None:
        """Notes where they are now. Otherwise that waits for the first question."""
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

        def is_gone(path: str) -> bool:
            return (files == self._repo.root or within(path, touched)) and not os.path.lexists(files / path)

        if not paths or not self._ignored:
            return {}
        found = dict(_carried_along(paths, deleted, filter(is_gone, self._ignored))) if deleted else {}
        blobs = cache(lambda: {blob.id for _, blob in self._tracked.under(commit)})
        for path in (path for path in paths if path not in found):
            with contextlib.suppress(OSError):
                # What the commit holds too is no secret, as when .env began as a copy of .env.example.
                if (original := self._original(files, path, is_gone)) and self._id(
                    files / path
                ) not in blobs():
                    found[path] = original
        return found

    def _original(self, files: Path, path: str, is_gone: Callable[[str], bool]) -> str | None:
        status = os.lstat(files / path)
        for original, was in self._by_size.get(status.st_size, ()) if stat.S_ISREG(status.st_mode) else ():
            if os.path.samestat(status, was) and status.st_mtime_ns == was.st_mtime_ns:
                return original  # moved within the checkout itself, so there is nothing left to compare with
            same_name = os.path.basename(original) == os.path.basename(path)
            if original != path and (status.st_size >= _TELLING_BYTES or same_name or is_gone(original)):
                with contextlib.suppress(OSError):
                    if filecmp.cmp(files / path, self._repo.root / original, shallow=False):
                        return original
        return None

    def _id(self, file: Path) -> str:
        with file.open("rb") as content:
            header = b"blob %d\0" % os.fstat(content.fileno()).st_size
            return hashlib.file_digest(
                content, lambda: hashlib.new(self._repo.object_format, header)
            ).hexdigest()

    @cached_property
    def _by_size(self) -> dict[int, list[tuple[str, os.stat_result]]]:
        found: dict[int, list[tuple[str, os.stat_result]]] = {}
        for path, status in itertools.islice(self._files(), _MOST_FILES):
            if status.st_size and path not in self._repo.lent:
                found.setdefault(status.st_size, []).append((path, status))
        return found

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Shallowest first, so that a large directory of data does not crowd out a file of keys."""
        root = self._repo.root
        pending = [path for path in self._ignored if not looks_built(root, path, lambda above: True)]
        for path in pending:
            with contextlib.suppress(OSError):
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
