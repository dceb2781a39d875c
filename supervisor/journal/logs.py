"""Naming a log, and reading its end."""

import os
import re
from pathlib import Path

from supervisor.git.refs import ref_safe

_WINDOW = 16_384
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def log_name(run: str, what: str, number: int) -> str:
    """The log's path from the journal's folder."""
    return f"logs/{run}/{ref_safe(what)}.{number}.log"


def new_log(folder: Path, run: str, what: str) -> str:
    """Makes an empty log, under a name that no log of the run has yet."""
    (folder / "logs" / run).mkdir(parents=True, exist_ok=True)
    number = 1
    while (folder / (log := log_name(run, what, number))).exists():
        number += 1
    (folder / log).touch()
    return log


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
