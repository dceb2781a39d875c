"""Finding a map's items on disk. Their content is never read."""

import os
from collections.abc import Iterator
from pathlib import Path

from boundary.patterns import Pattern


def files_matching(root: Path, pattern: Pattern) -> Iterator[str]:
    """Ignored and untracked ones too. Links to directories are not followed."""
    # From the top if the anchor has accents, which the disk may spell in another way.
    start = pattern.anchor if pattern.anchor.isascii() else ""
    if (root / start).is_file():
        yield start
    for folder, folders, files in os.walk(root / start):
        prefix = "" if (here := os.path.relpath(folder, root)) == "." else f"{here}/"
        folders[:] = (
            name for name in folders if name != ".git" and pattern.overlaps(Pattern.for_path(prefix + name))
        )
        for name in files:
            if name != ".git" and pattern.matches(prefix + name) and os.path.isfile(f"{folder}/{name}"):
                yield prefix + name
