"""Index files of our own, written and patched without a process.

The format is versions 2 and 3 of gitformat-index(5), with no extensions.
"""

import bisect
import hashlib
import os
import struct
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from supervisor.git.entries import Blob

_HEADER = 12
_STAT = struct.Struct(">10I")
_EXTENDED = _SKIP_WORKTREE = 0x4000
_LOW = 0xFFFFFFFF


def record(path: str, blob: Blob, stat: os.stat_result | None = None, *, absent: bool = False) -> bytes:
    """One path's entry in an index file.

    Without `stat`, git compares content. For an `absent` file it reads the blob instead.
    """
    name, mode = os.fsencode(path), int(blob.mode, 8)
    if stat:
        seconds, fraction = divmod(stat.st_mtime_ns, 10**9)
        head = _STAT.pack(0, 0, seconds & _LOW, fraction, 0, 0, mode, 0, 0, stat.st_size & _LOW)
    else:
        head = _STAT.pack(0, 0, 0, 0, 0, 0, mode, 0, 0, 0)
    length = min(len(name), 0xFFF)
    flags = struct.pack(">2H", length | _EXTENDED, _SKIP_WORKTREE) if absent else struct.pack(">H", length)
    body = head + bytes.fromhex(blob.id) + flags + name
    return body + b"\0" * (8 - len(body) % 8)


def is_whole(algorithm: str, file: Path) -> bool:
    """Whether an index file still matches the checksum at its end."""
    data, size = file.read_bytes(), hashlib.new(algorithm).digest_size
    return hashlib.new(algorithm, data[:-size]).digest() == data[-size:]


class Index:
    """The immutable content of an index file. `algorithm` is the repository's object format."""

    def __init__(self, algorithm: str, data: bytes = b"DIRC\0\0\0\2\0\0\0\0") -> None:
        self._algorithm, self._data = algorithm, data
        self._flags = _STAT.size + hashlib.new(algorithm).digest_size

    @classmethod
    def build(cls, algorithm: str, records: Mapping[str, bytes], version: int = 2) -> "Index":
        """An index of these records. Records of absent files need version 3."""
        body = b"".join(records[path] for path in sorted(records, key=os.fsencode))
        return cls(algorithm, struct.pack(">4s2I", b"DIRC", version, len(records)) + body)

    def patched(self, records: Mapping[str, bytes | None]) -> "Index":
        """A copy of this index with these records put in. None removes a path."""
        offsets, data = self._offsets, self._data
        total = count = len(offsets) - 1
        parts, done, moves_none = [], 0, True
        for name, new in sorted((os.fsencode(path), new) for path, new in records.items()):
            at = done  # right at once when most paths change
            if at < total and self._name(offsets[at]) < name:
                at = bisect.bisect_left(offsets, name, done, total, key=self._name)
            parts += [data[offsets[done] : offsets[at]], new or b""]
            replaced = at < total and self._name(offsets[at]) == name
            done = at + replaced
            count += bool(new) - replaced
            moves_none &= len(new or b"") == offsets[done] - offsets[at]
        parts.append(data[offsets[done] : offsets[total]])
        index = Index(self._algorithm, b"".join([data[:8], struct.pack(">I", count), *parts]))
        if moves_none:  # as when files are only edited. Finding the records again would take a pass over all.
            index._offsets = offsets
        return index

    def items(self) -> Iterator[tuple[str, Blob]]:
        for at in self._offsets[:-1]:
            mode = _STAT.unpack_from(self._data, at)[6]
            blob = Blob(f"{mode:o}", self._data[at + _STAT.size : at + self._flags].hex())
            yield os.fsdecode(self._name(at)), blob

    def write(self, path: Path) -> None:
        """Writes the file by renaming, so that hard links to the old one keep their content."""
        draft = path.with_name(path.name + ".new")
        with draft.open("wb") as file:
            file.write(self._data)
            file.write(hashlib.new(self._algorithm, self._data).digest())
        draft.replace(path)

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each record starts, and where the last one ends."""
        find, skip, at = self._data.index, self._flags + 2, _HEADER
        extended = self._data[7] > 2
        offsets = [at]
        for _ in range(int.from_bytes(self._data[8:_HEADER])):
            at += (find(0, self._start(at) if extended else at + skip) - at + 8) & ~7
            offsets.append(at)
        return offsets

    def _start(self, at: int) -> int:
        return at + self._flags + (4 if self._data[at + self._flags] << 8 & _EXTENDED else 2)

    def _name(self, at: int) -> bytes:
        start = self._start(at)
        return self._data[start : self._data.index(0, start)]
