"""Small helpers for the files that workspaces keep."""

import contextlib
import errno
import fcntl
import json
import os
import shutil
import stat
from pathlib import Path
from typing import Any

from supervisor.processes.plain import run_plain


def remove_tree(path: Path | str) -> None:
    """Removes whatever is there, read-only directories too. Links are not followed."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # These two cope with any depth and any length of path, which Python does not.
        for argv in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            result = run_plain([*argv, os.path.abspath(path)], Path("/"), {"PATH": os.defpath})
        if os.path.lexists(path):
            raise PermissionError(errno.EACCES, result.complaint.split("\n")[0][:300]) from None


def save_json(path: Path, value: object) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(value))
    draft.replace(path)


def written_ns(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def load_json(path: Path) -> Any:
    """A JSON file's value, or None if the file is missing or was cut short."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return json.loads(path.read_text())
    return None


def try_lock(folder: Path) -> int | None:
    """A descriptor that holds the lock until it is closed. None if somebody else has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(folder: Path) -> bool:
    if (descriptor := try_lock(folder)) is not None:
        os.close(descriptor)
    return descriptor is None
