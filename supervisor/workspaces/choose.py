"""Choosing a kind of workspace, and looking after those on disk. Callers hold the repository's run lock."""

from typing import Literal

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.processes.survivors import reap
from supervisor.workspaces.copy import CopyWorkspaces, copy_leftovers, remove_copies
from supervisor.workspaces.overlay import (
    OverlayWorkspaces,
    overlay_leftovers,
    overlay_obstacle,
    remove_overlays,
)
from supervisor.workspaces.places import remove_tree, workspaces_dir
from supervisor.workspaces.protocol import Leftover, Workspaces
from supervisor.workspaces.shared import shared_leftovers

__all__ = ["leftovers", "open_workspaces", "overlay_obstacle", "remove_workspaces", "workspaces_dir"]


def open_workspaces(
    repo: Repository,
    isolation: Literal["auto", "overlay", "copy"],
    setup: str | None,
    timeout: float | None = None,
) -> tuple[Workspaces, str]:
    """The workspaces of a run, and why they are of that kind."""
    for scratch in workspaces_dir(repo).glob("scratch-*"):  # from a run that was killed
        remove_tree(scratch)
    if isolation == "copy":
        return CopyWorkspaces(repo, setup, timeout), "as requested"
    overlays = OverlayWorkspaces(repo, setup, timeout)
    obstacle = overlays.obstacle()
    if obstacle is None:
        return overlays, "it works here" if isolation == "auto" else "as requested"
    overlays.close()
    if isolation == "overlay":
        raise SuperviseError(
            f"overlay workspaces cannot work here: {obstacle}", "use `--isolation copy`, which works anywhere"
        )
    return CopyWorkspaces(repo, setup, timeout), f"overlay cannot work here: {obstacle}"


def leftovers(repo: Repository) -> list[Leftover]:
    """Ends what an earlier run left running, so that the files hold still."""
    reap(str(repo.common_dir))
    return [*overlay_leftovers(repo), *copy_leftovers(repo), *shared_leftovers(repo)]


def remove_workspaces(repo: Repository) -> None:
    """All but leftovers."""
    folder, held = workspaces_dir(repo), leftovers(repo)
    try:
        remove_overlays(repo)
        remove_copies(repo)
        if not held:
            remove_tree(folder)
    except OSError as error:
        hint = "if a container left files there that belong to root, remove them as root"
        raise SuperviseError(f"cannot remove the workspaces in {folder}: {error}", hint) from error
