"""The Linux calls that Python does not wrap. Loaded by the fork server, so it imports little."""

import ctypes
import os
import struct

from supervisor.processes.system import is_linux

_libc = ctypes.CDLL(None, use_errno=True)

_NEW_MOUNTS, _NEW_USERS, _NEW_PIDS = 0x20000, 0x10000000, 0x20000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_SET_DEATH_SIGNAL, _SET_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 1, 36, 38
_MOST_HEAPS = -8
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _CHANGE_DIRECTORY, _TRUNCATE = 1 << 1, 0x3FF0, 1 << 14


def _call(function: str, what: str, *args: int | bytes | None) -> int:
    if not is_linux():
        raise OSError(0, f"{what}: only Linux has this")
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{what}: {os.strerror(number)}")
    return result


def adopt_orphans() -> bool:
    """Makes this process the parent of any descendant that loses its own, if the system can."""
    try:
        _call("prctl", "becoming a subreaper", _SET_SUBREAPER, 1, 0, 0, 0)
    except OSError:
        return False
    return True


def use_one_heap() -> None:
    """glibc gives threads heaps of their own, each of which keeps the large buffers that were freed in it."""
    if is_linux() and hasattr(_libc, "mallopt"):
        _libc.mallopt(_MOST_HEAPS, 1)


def open_inotify() -> int:
    return _call("inotify_init1", "watching files", os.O_NONBLOCK | os.O_CLOEXEC)


def add_watch(inotify: int, path: bytes, events: int) -> int:
    return _call("inotify_add_watch", "watching a directory", inotify, path, events)


def die_with_parent() -> None:
    _call("prctl", "setting a death signal", _SET_DEATH_SIGNAL, 9, 0, 0, 0)


def unshare_pids() -> None:
    """Gives this process's children a new namespace of process ids.

    The next child is process 1 of a new namespace, and may mount until it executes a program.
    """
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        _call("unshare", "creating a PID namespace", _NEW_PIDS)
        return
    _call("unshare", "creating a user namespace", _NEW_USERS | _NEW_PIDS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())


def unshare_mounts() -> None:
    _call("unshare", "creating a mount namespace", _NEW_MOUNTS)
    # Nothing mounted here shows outside, while automounts from outside still arrive.
    _call("mount", "making mounts private", None, b"/", None, _RECURSIVE | _SLAVE, None)
    _call("mount", "mounting /proc", b"proc", b"/proc", b"proc", _NOSUID | _NODEV | _NOEXEC, None)


def bind(source: str, target: str, writable: bool) -> None:
    what, where = f"binding {source}", os.fsencode(target)
    _call("mount", what, os.fsencode(source), where, None, _BIND | _RECURSIVE, None)
    if not writable:
        locked = os.statvfs(target).f_flag & (_NOSUID | _NODEV | _NOEXEC)  # a user may not drop these
        _call("mount", what, None, where, None, _REMOUNT | _BIND | _RDONLY | locked, None)


def overlay(target: str, lower: list[str], upper: str | None, work: str | None) -> None:
    opened: list[int] = []

    def name(path: str) -> str:
        # By descriptor, since a comma or a colon in a path would split the options.
        opened.append(os.open(path, os.O_RDONLY | os.O_DIRECTORY))
        return f"/proc/self/fd/{opened[-1]}"

    # With `index`, or `metacopy` (which `userxattr` rules out), the upper layer would not hold whole files.
    options = f"userxattr,index=off,xino=off,lowerdir={':'.join(map(name, lower))}"
    if upper and work:
        # Without `volatile`, each unmount would flush the whole disk.
        options += f",volatile,upperdir={name(upper)},workdir={name(work)}"
    _call("mount", "mounting an overlay", b"overlay", os.fsencode(target), b"overlay", 0, options.encode())
    for descriptor in opened:
        os.close(descriptor)


def landlock_version() -> int:
    try:
        return _call("syscall", "asking for Landlock", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def forbid_writes(directories: list[str]) -> None:
    """Forbids this process and its children to write below these directories.

    Landlock can only allow, so this allows all that lies beside the way down to each directory.
    """
    on_files = _WRITE_FILE | (_TRUNCATE if landlock_version() >= 3 else 0)
    every = on_files | _CHANGE_DIRECTORY
    rules = _call("syscall", "starting Landlock", _CREATE_RULESET, struct.pack("Q", every), 8, 0)
    pending = ["/"]
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if entry.path in directories or entry.is_symlink():
                continue
            if any(directory.startswith(entry.path + "/") for directory in directories):
                pending.append(entry.path)
                continue
            try:
                descriptor = os.open(entry.path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue  # gone, or out of the command's reach as well
            rule = struct.pack("=Qi", every if entry.is_dir() else on_files, descriptor)
            _call("syscall", f"allowing {entry.path}", _ADD_RULE, rules, 1, rule, 0)
            os.close(descriptor)
    _call("prctl", "starting Landlock", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", "starting Landlock", _RESTRICT_SELF, rules, 0)
    os.close(rules)
