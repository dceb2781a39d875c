"""The marks by which one layer hides those below it, made and read without a mount."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from supervisor.git.tracked import join
from supervisor.workspaces.touched import DEEPEST, open_up

_OPAQUE = "user.overlay.opaque"


def white_out(path: Path | str) -> None:
    os.mknod(path, stat.S_IFCHR, 0)


def make_opaque(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.setxattr(folder, _OPAQUE, b"y")


def make_transparent(folder: Path | str) -> None:
    if is_opaque(folder):
        os.removexattr(folder, _OPAQUE)


def is_opaque(folder: Path | str) -> bool:
    try:
        return os.getxattr(folder, _OPAQUE) == b"y"
    except OSError as error:
        if error.errno != errno.ENODATA:
            raise
        return False


def survey(upper: Path, skip: Callable[[str], bool]) -> Iterator[str]:
    """The paths at which `upper` replaces all that lies below it, and the directories that cannot be read."""
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(upper / folder)):
            if skip(path := join(folder, entry.name)):
                continue
            if (
                entry.is_dir(follow_symlinks=False)
                and _can_enter(entry.path, path)
                and not is_opaque(entry.path)
            ):
                pending.append(path)
            else:
                yield path


def _can_enter(place: str, path: str) -> bool:
    try:
        open_up(place)
    except OSError:
        return False
    return path.count("/") < DEEPEST


def walk(root: Path, path: str) -> Iterator[tuple[str, os.stat_result]]:
    """`path` and all below it, parents first. Links are not followed."""
    pending = [path]
    while pending:
        path = pending.pop()
        status = os.lstat(f"{root}/{path}")
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            pending += [join(path, name) for name in os.listdir(f"{root}/{path}")]


def copy_entry(source: str, target: str, status: os.stat_result) -> None:
    """Copies a file or link with its mode and times. A directory is made empty."""
    if stat.S_ISDIR(status.st_mode):
        os.makedirs(target, exist_ok=True)
        return
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(status.st_mode):
        with open(source, "rb", buffering=0) as old, open(target, "xb") as new:
            os.fchmod(new.fileno(), stat.S_IMODE(status.st_mode) & 0o777)
            shutil.copyfileobj(old, new)
    else:
        return  # a copy of a socket or pipe leads nowhere
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
