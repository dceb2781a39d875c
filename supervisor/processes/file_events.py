"""Hearing from Linux of changes in a set of directories, which costs far less than looking at every file."""

import os
import struct
import threading
from collections.abc import Collection
from pathlib import Path

from supervisor.processes import kernel

#: Writes, changes of metadata, and whatever adds, moves or removes a name or the directory itself.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_HEADER = struct.Struct("iIII")
#: The user's editors and build tools need watches too.
_SHARE_OF_WATCHES = 4


class FileEvents:
    """Raises OSError where the system cannot watch. A write through a hard link outside goes unheard."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // _SHARE_OF_WATCHES
        self._descriptor = kernel.open_inotify()
        self._folders: dict[int, str] = {}

    def watch(self, folders: Collection[str]) -> None:
        if len({*folders, *self._folders.values()}) > self._most:
            raise OSError(f"{self._root} has too many directories to watch")
        for folder in folders:
            path = os.fsencode(f"{self._root}/{folder}")
            self._folders[kernel.add_watch(self._descriptor, path, _CHANGES)] = folder

    def take(self) -> set[str | None]:
        """The paths that have changed since the last call. None stands for events that were lost."""
        changed: set[str | None] = set()
        while True:
            try:
                data, at = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                return changed
            while at < len(data):
                watch, _, _, size = _HEADER.unpack_from(data, at)
                at += _HEADER.size + size
                name, folder = os.fsdecode(data[at - size : at].rstrip(b"\0")), self._folders.get(watch)
                changed.add(None if folder is None else "/".join(filter(None, (folder, name))))

    def close(self) -> None:
        """The kernel takes some 15 ms over this, for which nobody need wait."""
        threading.Thread(target=os.close, args=[self._descriptor], daemon=True).start()
