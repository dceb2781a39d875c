"""Copying files as cheaply as the disk allows. Never by hard link: a write would reach the original."""

import ctypes
import fcntl
import functools
import os
import stat
import sys
from collections.abc import Callable

from supervisor.processes.system import is_linux

_FICLONE = 0x40049409
_CLONE_NOFOLLOW = 1


@functools.cache
def _clonefile() -> Callable[[bytes, bytes, int], int] | None:
    return getattr(ctypes.CDLL(None), "clonefile", None) if sys.platform == "darwin" else None


class Cloner:
    def __init__(self) -> None:
        self._cannot_share: set[int] = set()
        #: Bytes that take up space twice.
        self.duplicated = 0

    def copy(self, source: str, target: str, found: os.stat_result) -> None:
        """Copies a regular file to a new one, with its mode and times.

        `found` is the stat of `source`.
        """
        share = found.st_dev not in self._cannot_share
        clonefile = _clonefile()
        if share and clonefile and clonefile(os.fsencode(source), os.fsencode(target), _CLONE_NOFOLLOW) == 0:
            return
        # Bare descriptors: for a small file, Python's file objects cost more than the copy.
        reader = os.open(source, os.O_RDONLY)
        try:
            writer = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                if not (share and self._reflink(reader, writer)):
                    self._cannot_share.add(found.st_dev)
                    self._duplicate(reader, writer, found.st_size)
                os.chmod(writer, stat.S_IMODE(found.st_mode))
                os.utime(writer, ns=(found.st_atime_ns, found.st_mtime_ns))
            finally:
                os.close(writer)
        finally:
            os.close(reader)

    def _duplicate(self, reader: int, writer: int, size: int) -> None:
        self.duplicated += size
        while size > 0 and (chunk := os.read(reader, min(size, 1 << 20))):
            size -= len(chunk)
            while chunk:
                chunk = chunk[os.write(writer, chunk) :]

    @staticmethod
    def _reflink(reader: int, writer: int) -> bool:
        if not is_linux():
            return False
        try:
            fcntl.ioctl(writer, _FICLONE, reader)
        except OSError:
            return False
        return True
