"""Where workspaces live, and small helpers for the files there."""

import contextlib
import hashlib
import json
import os
import shutil
import stat
from pathlib import Path
from typing import Any

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository


def workspaces_dir(repo: Repository) -> Path:
    """Private to the user, since it holds copies of files such as .env."""
    configured = os.environ.get("XDG_CACHE_HOME", "")
    caches = [Path(configured)] if os.path.isabs(configured) else []
    caches.append(Path(os.path.expanduser("~/.cache")))
    name = hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:16]
    hint = "set XDG_CACHE_HOME to a writable directory outside the checkout"
    for cache in caches:
        folder = (cache / "supervise").resolve() / name
        if not folder.is_relative_to(repo.root):
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.chmod(0o700)
            except OSError as error:
                raise SuperviseError(f"cannot keep workspaces in {folder}: {error.strerror}", hint) from None
            return folder
    raise SuperviseError(f"cannot keep workspaces in {caches[0]}: it lies inside the checkout", hint)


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
    except PermissionError:
        os.chmod(path, 0o700)
        for folder, names, _ in os.walk(path):
            for inner in (os.path.join(folder, name) for name in names):
                if not os.path.islink(inner):
                    os.chmod(inner, 0o700)
        shutil.rmtree(path)


def save_json(path: Path, value: object) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(value))
    draft.replace(path)


def load_json(path: Path) -> Any:
    """None if the file is missing or was cut short."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return json.loads(path.read_text())
    return None
