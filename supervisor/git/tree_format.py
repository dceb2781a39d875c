"""The bytes of a tree object, and the entries that they stand for."""

import functools
import os
import re

from supervisor.git.entries import TREE, Blob


def parse_tree(body: bytes, id_bytes: int) -> dict[str, Blob]:
    rows = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % id_bytes, body, re.DOTALL)
    return dict(map(_entry, rows))


def format_tree(listing: dict[str, Blob]) -> bytes:
    return b"".join(row for _, row in sorted(map(_row, listing.items())))


@functools.lru_cache(maxsize=8192)
def _row(entry: tuple[str, Blob]) -> tuple[bytes, bytes]:
    """An entry's key in git's order, where a directory's name ends in a slash, and its bytes."""
    name, (mode, digest) = os.fsencode(entry[0]), entry[1]
    return name + b"/" * (mode == TREE), b"%s %s\0%s" % (mode.encode(), name, bytes.fromhex(digest))


@functools.lru_cache(maxsize=8192)  # the trees of successive commits differ in few entries
def _entry(row: tuple[bytes, bytes, bytes]) -> tuple[str, Blob]:
    mode, name, digest = row
    return os.fsdecode(name), Blob(_mode(mode), digest.hex())


@functools.cache
def _mode(written: bytes) -> str:
    """A mode in its usual spelling. Old trees hold such as 100664 and 040000."""
    mode = int(written, 8)
    if mode >> 12 == 0o10:
        return "100755" if mode & 0o100 else "100644"
    return f"{mode:o}"
