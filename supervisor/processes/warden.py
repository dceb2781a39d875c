"""The fork server, and the warden that it forks to watch over each command.

This runs as a script under `python -I -S`, and imports little: a small process without threads forks safely
in a millisecond, which the supervisor cannot.

A warden reads its order from its control socket. After that, a byte means "stop" and the end of the stream
means "kill", so the supervisor's death ends every tree. It answers with one report, and the socket closes
once the whole tree is dead.
"""

import marshal
import os
import resource
import signal
import socket
import sys

sys.path += sys.argv[3:]  # where this package and psutil are

from supervisor.processes import kernel, system
from supervisor.processes.watch import Watch

TYPE_CHECKING = False  # importing `typing` would slow every run's start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ALL_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


def _following() -> "Callable[[str, str | None], Watch]":
    from supervisor.processes.following import FollowingWatch  # psutil is slow to import

    return FollowingWatch


def _run(order: "dict[str, Any]", control: socket.socket, streams: list[int]) -> "dict[str, Any]":
    is_init = order["namespaces"]
    wakeup, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        # An init gets no signal that it does not handle, so it is safe from its command's clean-ups.
        signal.signal(number, signal.SIG_DFL if is_init else lambda *_: None)
    argv, environment = order["argv"], order["env"]
    os.environ["PATH"] = environment.get("PATH", os.defpath)  # where posix_spawnp looks
    adopts = is_init or kernel.adopt_orphans()
    watch = Watch(is_init) if adopts else _following()(order["mark"], order["private_folder"])
    actions: list[Any] = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    group: dict[str, Any] = {"setpgroup": 0}
    if order["terminal"]:  # the first that a session's leader opens becomes its controlling terminal
        actions.append((os.POSIX_SPAWN_OPEN, 0, order["terminal"], os.O_RDWR, 0))
        group = {"setsid": True}
    try:
        watch.leader = os.posix_spawnp(
            argv[0],
            argv,
            environment,
            file_actions=actions,
            setsigdef=_ALL_SIGNALS,
            setsigmask=(),
            **group,
        )
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        os.write(streams[2], f"cannot start {argv[0]}: {cause}\n".encode(errors="replace"))
        watch.close()
        return {"status": 127}
    for stream in streams:
        os.close(stream)
    watch.run(control, wakeup)
    watch.close()
    return {"status": watch.status, "peak": watch.peak}


def _confine(order: "dict[str, Any]") -> None:
    """Applies the order's namespaces, mounts and Landlock rules.

    With namespaces, returns in their init, while the calling process stays outside until that ends.
    """
    if order["namespaces"]:
        kernel.unshare_pids()
        if init := os.fork():
            os.waitpid(init, 0)
            os._exit(0)
        kernel.die_with_parent()
        # Only now, so that the mounts are gone before the process outside lets the socket close.
        kernel.unshare_mounts()
        for kind, *arguments in order["mounts"]:
            mount: Callable[..., None] = kernel.overlay if kind == "overlay" else kernel.bind
            mount(*arguments)
    if order["landlock"]:
        kernel.forbid_writes(order["landlock"])
    os.chdir(order["cwd"])


def _receive(control: socket.socket, size: int) -> bytes:
    """Exactly `size` bytes, though a socket on macOS holds only 8 KB."""
    data = bytearray()
    while len(data) < size:
        if not (more := control.recv(size - len(data))):
            raise EOFError
        data += more
    return bytes(data)


def _ward(control: socket.socket, streams: list[int]) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    order = marshal.loads(_receive(control, int.from_bytes(_receive(control, 4))))
    report: dict[str, Any]
    try:
        _confine(order)
    except OSError as error:
        report = {"error": f"{error.filename}: {error.strerror}" if error.filename else error.strerror}
    else:
        report = _run(order, control, streams) if order["argv"] else {"status": 0}  # only a probe
    control.sendall(marshal.dumps(report))


def _serve(requests: socket.socket, open_files: int) -> None:
    """Answers each request with one byte: 0 once its warden is forked, or else the error's number."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    if not system.is_linux():
        _following()  # imported once, for all wardens
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        answer = 0
        try:
            if os.fork() == 0:
                try:
                    requests.close()
                    for descriptor in descriptors:
                        os.set_inheritable(descriptor, False)
                    _ward(socket.socket(fileno=descriptors[0]), descriptors[1:])
                finally:
                    os._exit(0)
        except OSError as error:
            answer = error.errno or 1
        for descriptor in descriptors:
            os.close(descriptor)
        requests.sendall(bytes([answer]))


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
