"""What lies at and below the paths that were touched in a workspace, whether or not git ignores it."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

import msgspec

from supervisor.git.tracked import join, parents
from supervisor.workspaces.products import checks_itself, is_installed

#: Deeper than this, a runaway script is at work, and neither git nor Python could follow it to the end.
DEEPEST = 100


class Found(msgspec.Struct):
    #: Plain files, less those of installed dependencies and of build tools.
    files: list[str] = msgspec.field(default_factory=list)
    #: Files and directories whose content we cannot get at, with why.
    unreadable: dict[str, str] = msgspec.field(default_factory=dict)


def look_through(root: Path, touched: Iterable[str]) -> Found:
    found = Found()
    pending = [path for path in touched if not any(os.path.islink(f"{root}/{up}") for up in parents(path))]
    while pending:
        path = pending.pop()
        try:
            mode = open_up(place := f"{root}/{path}")
            if stat.S_ISREG(mode):
                found.files.append(path)
            elif stat.S_ISDIR(mode) and path.count("/") >= DEEPEST:
                found.unreadable[path] = f"it is more than {DEEPEST} directories deep"
            elif stat.S_ISDIR(mode) and not is_installed(root, path) and not checks_itself(root, path):
                pending += (join(path, name) for name in os.listdir(place) if name != ".git")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.unreadable[path] = f"it cannot be read: {error.strerror}"
    return found


def open_up(place: str) -> int:
    """Makes a path readable, and returns its mode.

    A child may have taken that right away, which git does not record.
    """
    mode = os.lstat(place).st_mode
    wanted = os.R_OK | os.X_OK if stat.S_ISDIR(mode) else os.R_OK
    if not stat.S_ISLNK(mode) and not os.access(place, wanted):
        with contextlib.suppress(OSError):
            os.chmod(place, stat.S_IMODE(mode) | wanted << 6)
        if not os.access(place, wanted):
            raise PermissionError(13, "it belongs to another user")
    return mode
