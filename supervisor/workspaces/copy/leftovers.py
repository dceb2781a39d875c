"""Copies that a run never released, and removing all else."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from supervisor.git.repository import Repository
from supervisor.workspaces.copy.slot import LEASE, CopySlot, files_of, slot_folders
from supervisor.workspaces.files import load_json, remove_tree
from supervisor.workspaces.places import Place
from supervisor.workspaces.protocol import Changes, Leftover
from supervisor.workspaces.source import WorkspaceSource


@dataclass
class _CopyLeftover:
    repo: Repository
    folder: Path
    checkout: Path
    label: str
    commit: str

    @property
    def files(self) -> Path:
        return files_of(self.folder, self.checkout)

    def collect(self) -> Changes:
        with contextlib.closing(WorkspaceSource(self.repo)) as source:
            return CopySlot(source, self.folder, self.checkout).collect(self.commit)

    def release(self) -> None:
        (self.folder / LEASE).unlink(missing_ok=True)


def copy_leftovers(repo: Repository, place: Place) -> list[Leftover]:
    leases = ((folder, load_json(folder / LEASE)) for folder in slot_folders(place.folder / "copy"))
    return [
        _CopyLeftover(repo, folder, place.root, lease["label"], lease["commit"])
        for folder, lease in leases
        if lease
    ]


def remove_copies(place: Place) -> None:
    """Removes every copy that is not a leftover."""
    for path in (place.folder / "copy").glob("*"):
        if not (path / LEASE).exists():
            # First the mark that it is sound, in case we are killed half-way.
            for part in (*path.glob("sound-*"), path):
                remove_tree(part)
