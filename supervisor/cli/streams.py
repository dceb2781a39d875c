"""Standard output and error that outlast their reader: once it has gone, what they are given is dropped."""

from __future__ import annotations

import errno
import io
import os
import sys

TYPE_CHECKING = False  # the hook starts on every tool call, and `typing` is slow to import
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer

# A closed pipe, a terminal that has gone (ENXIO on macOS), and a closed socket.
_NO_READER = (errno.EPIPE, errno.EIO, errno.ENXIO, errno.ECONNRESET)


class _Outlet(io.FileIO):
    has_reader = True

    def write(self, data: ReadableBuffer, /) -> int:
        if self.has_reader:
            try:
                return super().write(data)
            except OSError as error:
                is_file = os.path.isfile(self.fileno())  # whose EIO is a failing disk
                if is_file or error.errno not in _NO_READER:
                    raise
                self.has_reader = False
        return memoryview(data).nbytes


def outlast_readers() -> None:
    """Call first. Every command then ends as it would have with a reader, and with the same exit code."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # closed, as by `>&-`; the next file to be opened would get our output
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(0, closefd=False))
    sys.stdout, sys.stderr = _reopened(1, sys.stdout), _reopened(2, sys.stderr)


def has_reader(stream: TextIO) -> bool:
    """False once a write has shown that nobody reads."""
    return bool(getattr(getattr(stream.buffer, "raw", None), "has_reader", True))


def _reopened(descriptor: int, old: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(_Outlet(descriptor, "w", closefd=False)),
        encoding=old.encoding if old else "utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )
