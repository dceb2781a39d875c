"""Following the file in which a program records its conversation, for what its events leave out.

No program promises that format, so whatever makes no sense in it is skipped.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class SessionFile:
    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_records(self, *words: bytes) -> Iterator[dict[str, Any]]:
        """The whole lines that it has gained, and that hold one of these words."""
        with contextlib.suppress(OSError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                try:
                    record = json.loads(line) if any(word in line for word in words) else None
                except (ValueError, RecursionError):
                    continue
                if isinstance(record, dict):
                    yield record
