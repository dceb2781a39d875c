"""Copying files as cheaply as the disk allows. Never by hard link: a write would reach the original."""

import ctypes
import fcntl
import functools
import os
import shutil
import stat
import sys
from collections.abc import Callable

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
        """`found` is the stat of `source`, a regular file. Keeps mode and times; `target` must be new."""
        share = found.st_dev not in self._cannot_share
        clonefile = _clonefile()
        if share and clonefile and clonefile(os.fsencode(source), os.fsencode(target), _CLONE_NOFOLLOW) == 0:
            return
        with open(source, "rb", buffering=0) as reader, open(target, "xb") as writer:
            if not (share and self._reflink(reader.fileno(), writer.fileno())):
                self._cannot_share.add(found.st_dev)
                shutil.copyfileobj(reader, writer, min(found.st_size + 1, 1 << 20))
                writer.flush()
                self.duplicated += found.st_size
            os.chmod(writer.fileno(), stat.S_IMODE(found.st_mode))
            os.utime(writer.fileno(), ns=(found.st_atime_ns, found.st_mtime_ns))

    @staticmethod
    def _reflink(reader: int, writer: int) -> bool:
        if sys.platform != "linux":
            return False
        try:
            fcntl.ioctl(writer, _FICLONE, reader)
        except OSError:
            return False
        return True
