"""Each command has a mark. Its processes inherit it in a variable, and its record is named after it."""

import hashlib
import os
from pathlib import Path

VARIABLE = "SUPERVISE_TREE"


def family(marker: str) -> str:
    """How the mark starts for every command of a launcher with this marker."""
    return hashlib.sha256(os.fsencode(marker)).hexdigest()[:16] + "/"


def record_path(mark: str) -> Path:
    """Where a warden that cannot adopt orphans lists the processes of its command."""
    folder = os.environ.get("TMPDIR", "")
    usable = os.path.isabs(folder) and os.path.isdir(folder)
    return Path(folder if usable else "/tmp", "supervise-tree-" + mark.replace("/", "-"))
