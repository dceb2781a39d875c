"""Choosing a kind of workspace, and looking after those on disk. Callers hold the repository's run lock.

`copy` and `shared` are imported only where there is a use for them, since that is slow.
"""

import contextlib
from collections.abc import Callable
from typing import Literal

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.lock import holder
from supervisor.processes.survivors import reap
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.overlay import (
    OverlayWorkspaces,
    overlay_leftovers,
    overlay_obstacle,
    remove_overlays,
)
from supervisor.workspaces.places import Place, all_places, record_owner, shared_marker, workspaces_dir
from supervisor.workspaces.protocol import Changes, Leftover, Workspaces

__all__ = ["leftovers", "open_workspaces", "overlay_obstacle", "remove_workspaces", "workspaces_dir"]

_LOOKS = 3


def open_workspaces(
    repo: Repository,
    isolation: Literal["auto", "overlay", "copy"],
    setup: str | None,
    timeout: float | None = None,
) -> tuple[Workspaces, str]:
    """The workspaces of a run, and why they are of that kind."""
    for scratch in workspaces_dir(repo).glob("scratch-*"):  # from a run that was killed
        remove_tree(scratch)
    record_owner(repo)
    if isolation == "copy":
        return _copies(repo, setup, timeout), "as requested"
    overlays = OverlayWorkspaces(repo, setup, timeout)
    obstacle = overlays.obstacle()
    if obstacle is None:
        return overlays, "it works here" if isolation == "auto" else "as requested"
    overlays.close()
    if isolation == "overlay":
        raise SuperviseError(
            f"overlay workspaces cannot work here: {obstacle}", "use `--isolation copy`, which works anywhere"
        )
    return _copies(repo, setup, timeout), f"overlay cannot work here: {obstacle}"


def _copies(repo: Repository, setup: str | None, timeout: float | None) -> Workspaces:
    from supervisor.workspaces.copy import CopyWorkspaces

    return CopyWorkspaces(repo, setup, timeout)


def leftovers(
    repo: Repository, is_ours: Callable[[Leftover, Place], bool] = lambda *_: False
) -> list[Leftover]:
    """The unreleased workspaces of all this repository's checkouts, with their processes ended.

    `is_ours` is asked about those made for a `.git` at another path, which may be this one's old path.
    """
    reap(str(repo.common_dir))
    found: list[Leftover] = []
    if shared_marker(repo).exists():
        from supervisor.workspaces.shared import shared_leftovers

        found += shared_leftovers(repo)
    for place in all_places(repo):
        if place.common_dir == repo.common_dir:
            found += held_in(repo, place)
        elif ours := [leftover for leftover in held_in(repo, place) if is_ours(leftover, place)]:
            if not place.common_dir.exists():
                reap(str(place.common_dir))
            found += ours
    return found


def work_so_far(repo: Repository, label: str) -> Changes | None:
    """Reads a workspace in which a child may be at work, and so needs no lock. None if it is gone."""
    for _ in range(_LOOKS):
        with contextlib.suppress(SuperviseError, OSError):  # a file went away while it was read
            places = (place for place in all_places(repo) if place.common_dir == repo.common_dir)
            held = (it for place in places for it in held_in(repo, place, even_live=True))
            return next((it.collect() for it in held if it.label == label), None)
    return None


def remove_workspaces(repo: Repository) -> int:
    """Removes the workspaces of this checkout, and of any that is gone.

    Returns how many of its own stay, as leftovers.
    """
    from supervisor.workspaces.copy import remove_copies

    kept = 0
    for place in list(all_places(repo)):
        if place.root != repo.root and place.root.exists():
            continue
        try:
            if place.root == repo.root:
                remove_overlays(place)
                remove_copies(place)
                kept += len(held_in(repo, place))
            if not held_in(repo, place) and (
                place.common_dir == repo.common_dir or not holder(place.common_dir / repo.state_dir.name)
            ):
                remove_tree(place.folder)
        except OSError as error:
            hint = "if a container left files there that belong to root, remove them as root"
            raise SuperviseError(f"cannot remove the workspaces in {place.folder}: {error}", hint) from error
    return kept


def held_in(repo: Repository, place: Place, even_live: bool = False) -> list[Leftover]:
    def listed(checkout: Repository) -> list[Leftover]:
        held: list[Leftover] = [*overlay_leftovers(checkout, place, even_live)]
        if (place.folder / "copy").exists():
            from supervisor.workspaces.copy import copy_leftovers

            held += copy_leftovers(checkout, place)
        return held

    found = listed(repo)
    if found and place.common_dir == repo.common_dir and place.root != repo.root:
        # Only the worktree that lent its ignored files can tell them from the child's.
        with contextlib.suppress(SuperviseError, OSError):
            if (worktree := Repository.find(place.root)).common_dir == repo.common_dir:
                return listed(worktree)
    return found
