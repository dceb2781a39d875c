"""Naming a log, and reading its end."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from supervisor.git.refs import ref_safe

#: What the last run in the background wrote to standard error, as for a bug.
BACKGROUND_LOG = "background.log"
_WINDOW = 16_384
_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def log_name(run: str, what: str, number: int) -> str:
    """The log's path from the journal's folder."""
    return f"logs/{run}/{ref_safe(what)}.{number}.log"


def new_log(folder: Path, run: str, what: str) -> str:
    """Makes an empty log, under a name that no log of the run has yet."""
    (folder / "logs" / run).mkdir(parents=True, exist_ok=True)
    number = 1
    while True:
        with contextlib.suppress(FileExistsError):
            (folder / (log := log_name(run, what, number))).touch(exist_ok=False)
            return log
        number += 1


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def tail(log: Path, lines: int, width: int = 400) -> list[str]:
    """The last lines that are not blank, without colour codes. Empty if there is no log."""
    return last_rows(last_lines(log, _WINDOW), lines, width)


def last_rows(text: Iterable[str], lines: int, width: int) -> list[str]:
    """The last lines of `text` that are not blank, each cut to `width`."""
    rows = [row for row in text if row.strip()]
    return [row if len(row) <= width else row[: width - 1] + "…" for row in rows[-lines:]]


def lines_from(log: Path, start: int, most: int) -> list[str]:
    """The lines in `most` bytes from `start`, without colour codes, and without one that began earlier."""
    with log.open("rb") as file:
        file.seek(max(0, start - 1))
        text = file.read(most + bool(start)).decode(errors="replace")
    lines = [line.rstrip() for line in re.split(r"\r{0,2}\n|\r", without_colours(text))]
    lines = lines if lines[-1] else lines[:-1]
    return lines[1:] if start and len(lines) > 1 else lines


def last_lines(log: Path, size: int) -> list[str]:
    """Those in its last `size` bytes. Empty if there is no log."""
    try:
        return lines_from(log, max(0, log.stat().st_size - size), size)
    except OSError:
        return []


class GrowingLog:
    """A reader of a log that is still being written. It begins near the end."""

    def __init__(self, path: Path) -> None:
        self.path, self._rest = path, b""
        self._place = max(0, path.stat().st_size - _WINDOW) if path.exists() else 0

    def new_lines(self, is_whole: bool) -> Iterator[str]:
        """A line that has no end yet is kept back, unless it is long or the log `is_whole`."""
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._place)
            while data := file.read(_WINDOW):
                self._place += len(data)
                *lines, self._rest = re.split(rb"\r?\n|\r(?!\Z)", self._rest + data)
                if len(self._rest) > _WINDOW:
                    lines, self._rest = [*lines, self._rest], b""
                yield from map(_plain, lines)
        if is_whole and self._rest:
            last, self._rest = self._rest, b""
            yield _plain(last)


def _plain(line: bytes) -> str:
    return without_colours(line.decode(errors="replace")).rstrip()
