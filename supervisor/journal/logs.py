"""Reading the end of a log."""

import os
import re
from pathlib import Path

_WINDOW = 16_384
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def tail(log: Path, lines: int, width: int = 400) -> list[str]:
    """The last lines that are not blank, without colour codes. Empty if there is no log."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _WINDOW))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    rows = [row.rstrip() for row in re.split(r"[\r\n]", _ESCAPES.sub("", text)) if row.strip()]
    return [row if len(row) <= width else row[: width - 1] + "…" for row in rows[-lines:]]
