"""Where workspaces live: in a folder for each checkout, which also says whose it is."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.processes.confinement import Bind
from supervisor.workspaces.files import is_locked, load_json, save_json

VARIABLE = "SUPERVISE_WORKSPACES"
_OWNER = "checkout.json"
_SPARE = "-spare"


class Place(NamedTuple):
    """A folder of workspaces, and where their checkout and its `.git` were when they were last used."""

    folder: Path
    root: Path
    common_dir: Path


def workspaces_dir(repo: Repository) -> Path:
    """The folder of this checkout's workspaces. It is private, since it holds copies of such as .env."""
    faults = []
    for home in _homes():
        folder = home / _name(repo)
        if folder.is_relative_to(repo.root):
            faults.append(f"{home}: it lies inside the checkout")
            continue
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
        except OSError as error:
            faults.append(f"{folder}: {error.strerror}")
        else:
            return folder
    hint = f"set {VARIABLE} to a writable directory outside the checkout"
    raise SuperviseError(f"cannot keep workspaces in {faults[0]}", hint)


def scratch_dir(repo: Repository) -> Path:
    """The folder for files that children read and write outside their workspaces, such as prompts."""
    (folder := workspaces_dir(repo) / "scratch").mkdir(exist_ok=True)
    return folder


def worker_home() -> Path:
    """Where a cluster's worker keeps its repositories. Not among the workspaces, which are read-only."""
    faults = []
    for home in _homes():
        try:
            (folder := home.with_name(f"{home.name}-worker")).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            faults.append(f"{folder}: {error.strerror}")
        else:
            return folder
    raise SuperviseError(
        f"cannot keep a repository in {faults[0]}", f"set {VARIABLE} to a writable directory"
    )


def record_owner(repo: Repository) -> None:
    """Notes whose the folder is, so that its work is found again should the checkout move or go."""
    file, owner = workspaces_dir(repo) / _OWNER, [str(repo.root), str(repo.common_dir)]
    if load_json(file) != owner:
        save_json(file, owner)


def all_places(repo: Repository) -> Iterator[Place]:
    """The folders of workspaces of every checkout of this user's, but for spare ones that are in use."""
    for home in _homes():
        for folder in sorted(home.glob("*")) if os.access(home, os.R_OK | os.X_OK) else ():
            with contextlib.suppress(OSError):  # it may be another user's
                if _SPARE in folder.name and is_locked(folder):
                    continue
                if folder.name == _name(repo):
                    yield Place(folder, repo.root, repo.common_dir)
                elif owner := load_json(folder / _OWNER):
                    yield Place(folder, *map(Path, owner))


def guard(scratch: Path, *own: Path) -> list[Bind]:
    """Mounts that keep a command from every workspace but in the folders that are its `own`."""
    home = scratch.parent.parent
    return [*(Bind(folder, folder, writable=True) for folder in (scratch, *own)), Bind(home, home)]


def _name(repo: Repository) -> str:
    name = hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:16]
    return f"{name}{_SPARE}{repo.spare}" if repo.spare else name


def _homes() -> list[Path]:
    """The folders in which workspaces may be kept, best first.

    A cache is second best for unsaved work, since people and children clear it.
    """
    states = [*_given("XDG_STATE_HOME"), Path(os.path.expanduser("~/.local/state"))]
    caches = [*_given("XDG_CACHE_HOME"), Path(os.path.expanduser("~/.cache"))]
    # A cache on another disk was put there on purpose: the home may be small, or on the network.
    usual = [*states, *caches] if _disk(states[0]) == _disk(caches[0]) else [*caches, *states]
    return list(dict.fromkeys((folder / "supervise").resolve() for folder in (*_given(VARIABLE), *usual)))


def _given(variable: str) -> list[Path]:
    return [Path(value)] if os.path.isabs(value := os.environ.get(variable, "")) else []


def _disk(path: Path) -> int:
    return next(os.stat(place).st_dev for place in (path, *path.parents) if os.path.exists(place))


def shared_marker(repo: Repository) -> Path:
    """The file that exists while the user's own tree is lent to children or a check."""
    return repo.git_dir / "supervise-shared.json"
