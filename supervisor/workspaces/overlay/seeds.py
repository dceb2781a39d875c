"""Copying a small scope into the upper layer.

Only a directory that lies wholly in that layer can be renamed. For any other the kernel answers EXDEV,
which `mv` copes with and `git mv` does not.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from boundary.patterns import Pattern
from supervisor.git.entries import GITLINK, TREE
from supervisor.git.tracked import Tracked, join, parents, within
from supervisor.workspaces.overlay.delta import Delta
from supervisor.workspaces.overlay.layers import copy_entry, make_opaque
from supervisor.workspaces.overlay.mask import Mask
from supervisor.workspaces.overlay.setups import SetupLayer

SEED_FILES, SEED_BYTES = 256, 2 << 20


def seed(
    upper: Path,
    scope: Sequence[Pattern],
    tracked: Tracked,
    commit: str,
    delta: Delta,
    mask: Mask,
    setup: SetupLayer | None,
) -> None:
    # The likes of node_modules are not copied, so the directories above them must stay transparent.
    large = {*mask.shown, *(setup.made if setup else ())}
    spared = mask.open_folders | (setup.holders if setup else set())

    def tops(path: str) -> Iterator[str]:
        blob = tracked.get(commit, path)
        if blob and blob.mode == TREE and not within(path, large):
            if path and path not in spared:
                yield path
            else:
                for name in tracked.inside(blob):
                    yield from tops(join(path, name))

    anchors = {pattern.anchor for pattern in scope}
    files, size = SEED_FILES, SEED_BYTES
    for anchor in [""] if "" in anchors else sorted(a for a in anchors if anchors.isdisjoint(parents(a))):
        folders = list(tops(anchor))
        blobs = list(islice((item for top in folders for item in tracked.under(commit, top)), files + 1))
        if not folders or len(blobs) > files or any(blob.mode == GITLINK for _, blob in blobs):
            continue
        sources = {path: delta.locate(path) for path, _ in blobs}
        for lent, listing in mask.copied.items():
            if within(lent, folders) and not tracked.is_file(commit, lent):
                sources = {path: f"{mask.directory}/{path}" for path, _ in listing} | sources
        found = {path: os.lstat(source) for path, source in sources.items() if os.path.lexists(source)}
        weight = sum(status.st_size for status in found.values())
        if len(found) > files or weight > size:
            continue
        files, size = files - len(found), size - weight
        above = {parent for path in found for parent in parents(path)}
        if any(tracked.is_file(commit, folder) for folder in above):
            continue  # a tracked file has taken the place of a directory with ignored files
        for folder in sorted(above):
            os.makedirs(f"{upper}/{folder}", exist_ok=True)
        for path, status in found.items():
            copy_entry(sources[path], f"{upper}/{path}", status)
        for folder in folders:
            make_opaque(upper / folder)
