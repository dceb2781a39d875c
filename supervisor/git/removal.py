"""Removing files from a working tree as git does: with the folders that they leave empty."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path

from supervisor.git.tracked import parents, within


def remove_files(
    root: Path,
    paths: Iterable[str],
    *,
    folders: Iterable[str] = (),
    keep: Callable[[str], bool] = lambda folder: False,
) -> None:
    """Removes the files and links among `paths`, and then the empty folders above them.

    Those of `folders` that are empty go too, and any for which `keep` is true stays. No link is followed.
    """
    paths, folders = list(paths), set(folders)
    folders |= {above for path in (*paths, *folders) for above in parents(path)}
    links = {folder for folder in folders if os.path.islink(root / folder)}
    for path in paths:
        if not within(path.rpartition("/")[0], links):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if not stat.S_ISDIR(
                    os.lstat(root / path).st_mode
                ):  # systems differ on unlink's error for one
                    os.unlink(root / path)
    for folder in sorted(folders, reverse=True):  # innermost first
        if not within(folder, links) and not keep(folder):
            with contextlib.suppress(OSError):  # it holds something else
                os.rmdir(root / folder)
