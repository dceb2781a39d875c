"""Records the state of a directory tree, and finds what changed since. Also runs as a program of its own.

No program can set a file's ctime, so a change shows even if size and mtime were restored.
It starts for every task, so it imports next to nothing.
"""

import errno
import marshal
import os
import stat
import sys
import time
from array import array

#: A directory: its (mode, inode, ctime), then its files' names, ctimes and inodes, then its subdirectories.
Folder = tuple[tuple[int, int, int], str, bytes, bytes, str]
Record = dict[str, Folder]
_UNREADABLE: Folder = ((0, 0, 0), "", b"", b"", "")
#: A comparison is shared among processes, each with enough directories to repay its start.
_MOST_PROCESSES, _FOLDERS_PER_PROCESS = 8, 500


def names(joined: str) -> list[str]:
    return joined.split("/") if joined else []


def load(file: str) -> Record:
    with open(file, "rb") as stream:
        record: Record = marshal.loads(stream.read())
    return record


def differences(old: Record, new: Record) -> list[str]:
    """The topmost paths at which two records differ. Nothing below a new or removed directory is listed."""
    found, pending = [], [""]
    while pending:
        path = pending.pop()
        before, after = old.get(path), new.get(path)
        if not before or not after or (before[0][0] != after[0][0] and (path or after == _UNREADABLE)):
            found.append(path)
            continue
        prefix = path and path + "/"
        if before[1:4] != after[1:4]:
            found += {prefix + name for name, _, _ in _files(before) ^ _files(after)}
        if before[4] or after[4]:
            pending += [prefix + name for name in {*names(before[4]), *names(after[4])}]
    return sorted(set(found))


def _files(folder: Folder) -> set[tuple[str, int, int]]:
    return set(zip(names(folder[1]), array("q", folder[2]), array("Q", folder[3]), strict=True))


def _scan(root: int, path: str, known: Folder | None = None, only: set[str] | None = None) -> Folder:
    try:
        handle = os.open(path or ".", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise
        return _UNREADABLE
    try:
        own, lstat = os.fstat(handle), os.lstat
        stamp = (own.st_mode, own.st_ino, own.st_ctime_ns)
        if known and known[0] == stamp:  # the same names, then
            listed = os.fsencode(known[1]).split(b"/") if known[1] else []
            times = array("q", [lstat(name, dir_fd=handle).st_ctime_ns for name in listed])
            return (stamp, known[1], times.tobytes(), known[3], known[4])
        files, folders, times, inodes = [], [], array("q"), array("Q")
        for name in sorted(os.listdir(handle) if only is None else only):
            try:
                found = lstat(name, dir_fd=handle)
            except FileNotFoundError:
                continue
            if not path and name == ".git":
                continue
            if stat.S_ISDIR(found.st_mode):
                folders.append(name)
            else:
                files.append(name)
                times.append(found.st_ctime_ns)
                inodes.append(found.st_ino)
        return (stamp, "/".join(files), times.tobytes(), inodes.tobytes(), "/".join(folders))
    except (PermissionError, FileNotFoundError):
        return _UNREADABLE
    finally:
        os.close(handle)


def _walk(
    root: int, old: Record, stale: set[str] | None = None, only: dict[str, set[str]] | None = None
) -> Record:
    """Records the tree. With `stale`, a known directory is read again only if it is among them."""
    record, pending = {}, [""]
    while pending:
        path = pending.pop()
        if stale is None or path in stale or path not in old:
            record[path] = _scan(root, path, old.get(path), only.get(path) if only else None)
        else:
            record[path] = old[path]
        pending += [f"{path}/{name}" if path else name for name in names(record[path][4])]
    return record


def _stale(root: int, old: Record) -> set[str]:
    """The directories that are not as recorded. Most of the time goes to the kernel, so cores share it."""

    def among(paths: list[str]) -> list[str]:
        return [path for path in paths if _scan(root, path, old[path]) != old[path]]

    folders = list(old)
    count = max(1, min(os.cpu_count() or 1, _MOST_PROCESSES, len(folders) // _FOLDERS_PER_PROCESS))
    own, helpers = folders[::count], []
    for share in (folders[first::count] for first in range(1, count)):
        reader, writer = os.pipe()
        try:
            helper = os.fork()
        except OSError:  # no process is to be had
            own += share
        else:
            if not helper:
                os.close(reader)
                with open(writer, "wb") as pipe:
                    pipe.write(marshal.dumps(among(share)))
                os._exit(0)
            helpers.append((helper, reader))
        os.close(writer)
    stale = set(among(own))
    for helper, reader in helpers:
        with open(reader, "rb") as answer:
            stale.update(marshal.loads(answer.read()))  # raises if the helper did not finish
        os.waitpid(helper, 0)
    return stale


def _ways_to(paths: list[str]) -> dict[str, set[str]]:
    ways: dict[str, set[str]] = {"": set()}
    for path in paths:
        while path:
            path, _, name = path.rpartition("/")
            ways.setdefault(path, set()).add(name)
    return ways


def _forget(record: Record, paths: list[str]) -> None:
    pending = list(paths)
    while pending:
        if folder := record.pop(path := pending.pop(), None):
            pending += [f"{path}/{name}" if path else name for name in names(folder[4])]


def _save(record: Record, file: str) -> None:
    with open(file + ".new", "wb") as stream:
        stream.write(marshal.dumps(record))
        stream.flush()
        # A write within the same tick of the disk's clock would leave a recorded ctime as it is.
        tick = os.fstat(stream.fileno()).st_ctime_ns
        while os.fstat(stream.fileno()).st_ctime_ns == tick:
            time.sleep(0.001)
            os.utime(stream.fileno())
    os.replace(file + ".new", file)


def carry_out(action: str, tree: str, file: str, paths: list[str]) -> list[str]:
    """Only 'compare' has an answer. It forks for a large tree, which a process with threads must not."""
    root = os.open(tree, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if action == "compare":
            old = load(file)
            return differences(old, _walk(root, old, _stale(root, old)))
        if action == "amend":
            _forget(old := load(file), paths)
            _save(_walk(root, old, stale=set(_ways_to(paths))), file)
        else:
            _save(_walk(root, {}, only=_ways_to(paths) if action == "record-only" else None), file)
        return []
    finally:
        os.close(root)


if __name__ == "__main__":
    given = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    answer = carry_out(sys.argv[1], ".", sys.argv[2], given)
    sys.stdout.buffer.write(os.fsencode("".join(f"{path}\0" for path in answer)))
