"""Workspaces that a run never released, and removing all else."""

import os
from pathlib import Path

from supervisor.git.repository import Repository
from supervisor.workspaces.files import is_locked, remove_tree, try_lock
from supervisor.workspaces.overlay.setups import SetupLayer, discard
from supervisor.workspaces.overlay.slot import OverlaySlot, WorkLabel, overlay_dir
from supervisor.workspaces.places import Place
from supervisor.workspaces.protocol import Changes, Leftover
from supervisor.workspaces.source import WorkspaceSource


class _OverlayLeftover:
    def __init__(self, source: WorkspaceSource, slot: OverlaySlot, claim: WorkLabel) -> None:
        self._source, self._slot, self._setup = source, slot, claim.setup
        self.label, self.commit = claim.label, claim.commit
        self.files = slot.upper

    def collect(self) -> Changes:
        setups = self._slot.folder.parent.parent / "setups"
        setup = SetupLayer.load(setups / self._setup) if self._setup else None
        try:
            return self._slot.collect(self._source, self.commit, setup)
        finally:
            self._source.close()

    def release(self) -> None:
        self._slot.remove()


def overlay_leftovers(repo: Repository, place: Place, even_live: bool = False) -> list[Leftover]:
    """The overlay workspaces that were never released; as a rule, but for those of a live run."""
    source = None
    found: list[Leftover] = []
    for slot in OverlaySlot.all_in(overlay_dir(place.folder)):
        if (claim := slot.read_claim()) and (even_live or not is_locked(slot.folder)):
            source = source or WorkspaceSource(repo)
            found.append(_OverlayLeftover(source, slot, claim))
    return found


def sweep_slots(state: Path) -> set[str | None]:
    """Removes the slots that hold no work, and returns the setup keys of the rest. Hold the state's lock."""
    needed = set()
    for slot in OverlaySlot.all_in(state):
        if claim := slot.read_claim():
            needed.add(claim.setup)
        else:
            slot.remove()
    return needed


def remove_overlays(place: Place) -> None:
    """Removes all that no leftover needs. Beside a live run it removes nothing."""
    state = overlay_dir(place.folder)
    if not state.is_dir() or (lock := try_lock(state)) is None:
        return
    try:
        needed = sweep_slots(state)
        for folder in state.glob("setups/*"):
            if folder.name not in needed:
                discard(folder)
        remove_tree(state / "frozen.commit")  # first, so that half an export never passes for a whole one
        for path in state.iterdir():
            if path.name not in ("slots", "setups"):
                remove_tree(path)
    finally:
        os.close(lock)
