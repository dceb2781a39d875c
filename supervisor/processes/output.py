"""What becomes of a command's output. Memory stays flat however much it prints."""

import time
from collections.abc import Callable
from pathlib import Path

HEAD_BYTES = TAIL_BYTES = 2 << 20
LINE_BYTES = 8 << 20


class CappedLog:
    """Appends the start and the end of a stream to a file. A full disk costs the log, not the command."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)
        self._seen = 0
        self._tail = bytearray()
        self._tail_starts = self._file.tell() + HEAD_BYTES
        self._stale = False
        self._flushed = 0.0

    def write(self, data: bytes) -> None:
        self._tail += data[max(0, HEAD_BYTES - self._seen) :]
        del self._tail[:-TAIL_BYTES]
        self._seen += len(data)
        if self._seen <= HEAD_BYTES + TAIL_BYTES:
            self._append(data)
        else:
            self._stale = True

    def refresh(self) -> None:
        """Keeps the file's end about current, for those who watch it and in case we are killed."""
        if time.monotonic() - self._flushed > 1:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._file.close()

    def _flush(self) -> None:
        if self._stale:
            omitted = self._seen - HEAD_BYTES - TAIL_BYTES
            self._append(
                f"\n[{omitted:,} bytes of output left out]\n".encode() + self._tail, self._tail_starts
            )
            self._stale, self._flushed = False, time.monotonic()

    def _append(self, data: bytes, at: int | None = None) -> None:
        try:
            if at is not None:
                self._file.truncate(at)
            self._file.write(data)
        except OSError:
            pass


class Lines:
    """Hands on each line without its ending. A line is cut off at LINE_BYTES."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line
        self._partial = bytearray()

    def write(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        for piece in whole:
            self._partial += piece[: LINE_BYTES - len(self._partial)]
            self._emit()
        self._partial += rest[: LINE_BYTES - len(self._partial)]

    def close(self) -> None:
        if self._partial:
            self._emit()

    def _emit(self) -> None:
        line = self._partial.decode(errors="replace").removesuffix("\r")
        self._partial.clear()
        self._on_line(line)
