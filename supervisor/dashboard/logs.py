"""A log as the page shows it: as steps, from near its end or from where the reader is."""

from pathlib import Path

import msgspec

from supervisor.agents.steps import steps_of
from supervisor.dashboard.overview import Document
from supervisor.errors import SuperviseError
from supervisor.journal.logs import lines_from

#: Bytes. The start moves by as much at a time, so that most polls only add to what the page has.
_WINDOW = 1 << 20
#: Bytes that a reader who stays at one start can have.
_MOST = 8 * _WINDOW


def log_path(folder: Path, name: str) -> Path:
    logs = (folder / "logs").resolve()
    path = (folder / name.replace("\0", "")).resolve()
    if not path.is_relative_to(logs) or path.suffix != ".log" or not path.is_file():
        raise SuperviseError("there is no such log", "it is removed along with its run")
    return path


def log_steps(path: Path, root: Path, start: int | None, known_size: int | None) -> Document:
    """`steps` is None if the log still has the size that the page knows."""
    size = path.stat().st_size
    if start is None:
        start = max(0, size // _WINDOW - 1) * _WINDOW
    size = min(size, start + _MOST)
    steps = None if size == known_size else steps_of(lines_from(path, start, max(0, size - start)), str(root))
    return {"start": start, "size": size, "steps": msgspec.to_builtins(steps)}
