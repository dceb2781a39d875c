"""Which supervise this is. Both ends must run the same, since they exchange its own types."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

import boundary

_SOURCES = Path(boundary.__file__).parent, Path(__file__).parents[1]


@cache
def own_version() -> str:
    """With a digest of the source, since installs from a checkout share one number."""
    digest = hashlib.sha256()
    for folder in _SOURCES:
        for name in sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.py")):
            digest.update(name.encode() + b"\0" + (folder / name).read_bytes())
    try:
        number = metadata.version("git-supervise")
    except metadata.PackageNotFoundError:
        number = "unnumbered"
    return f"{number} (source {digest.hexdigest()[:8]})"
