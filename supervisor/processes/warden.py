"""The fork server, and the warden that it forks to watch over each command.

This runs as a script under `python -I -S`, on the standard library alone: a small process without threads
forks safely in a millisecond, which the supervisor cannot.

A warden reads its order from its control socket. After that, a byte means "stop" and the end of the stream
means "kill", so the supervisor's death ends every tree. It answers with one report, and the socket closes
once the whole tree is dead.
"""

import contextlib
import marshal
import os
import resource
import select
import signal
import socket
import sys
import time

TYPE_CHECKING = False  # importing `typing` would slow every run's start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from supervisor.processes import kernel
else:
    sys.path.append(os.path.dirname(__file__))
    import kernel

_STOP_GRACE = 3.0
_STRAGGLER_GRACE = 0.5
_SAMPLE_EVERY = 0.5
_ALL_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


def _descendants() -> dict[int, int]:
    """The resident bytes of each process below this one. Empty without a Linux /proc."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit():
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                children.setdefault(int(fields[1]), []).append((int(name), int(fields[21])))
    found, pending = {}, [os.getpid()]
    while pending:
        for pid, pages in children.pop(pending.pop(), ()):
            found[pid] = pages * resource.getpagesize()
            pending.append(pid)
    return found


class _Tree:
    """A running command, with all that it starts."""

    def __init__(self, leader: int, is_init: bool, adopts: bool) -> None:
        self.leader, self.is_init, self.adopts = leader, is_init, adopts
        self.status: int | None = None
        self.peak = 0

    def signal(self, number: int) -> None:
        # For the init of a PID namespace, -1 is just that namespace.
        for pid in [-1] if self.is_init else _descendants() if self.adopts else [-self.leader]:
            with contextlib.suppress(OSError):
                os.kill(pid, number)

    def is_alive(self) -> bool:
        try:
            while (child := os.wait4(-1, os.WNOHANG))[0]:
                self.peak = max(self.peak, child[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024))
                if child[0] == self.leader:
                    self.status = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            if self.adopts:
                return False
            try:
                os.killpg(self.leader, 0)
            except OSError:
                return False
        return True

    def watch(self, control: socket.socket, wakeup: int) -> None:
        sources = [control.fileno(), wakeup]
        kill_at: float | None = None
        sample_at = time.monotonic() + _SAMPLE_EVERY
        stop = False
        while self.is_alive():
            now = time.monotonic()
            if kill_at is None and (stop or self.status is not None):
                kill_at = now + (_STOP_GRACE if stop else _STRAGGLER_GRACE)
                self.signal(signal.SIGTERM)
                self.signal(signal.SIGCONT)
            elif kill_at is not None and now >= kill_at:
                self.signal(signal.SIGKILL)
                if self.status is not None and now > kill_at + 10:
                    return  # it belongs to another user, or hangs in the kernel
            if now >= sample_at:
                self.peak = max(self.peak, sum(_descendants().values()))
                sample_at = now + max(_SAMPLE_EVERY, 100 * (time.monotonic() - now))
            for source in select.select(sources, [], [], _SAMPLE_EVERY if kill_at is None else 0.02)[0]:
                try:
                    data = os.read(source, 4096)
                except OSError:
                    data = b""
                if source == wakeup:
                    stop = stop or any(number != signal.SIGCHLD for number in data)
                elif data:
                    stop = True
                else:
                    sources.remove(source)
                    kill_at = time.monotonic()


def _run(order: "dict[str, Any]", control: socket.socket, streams: list[int]) -> "dict[str, Any]":
    is_init = order["namespaces"]
    adopts = is_init or (order["adopt"] and kernel.adopt_orphans())
    wakeup, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        # An init gets no signal that it does not handle, so it is safe from its command's clean-ups.
        signal.signal(number, signal.SIG_DFL if is_init else lambda *_: None)
    argv, environment = order["argv"], order["env"]
    os.environ["PATH"] = environment.get("PATH", os.defpath)  # where posix_spawnp looks
    try:
        leader = os.posix_spawnp(
            argv[0],
            argv,
            environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)],
            setpgroup=0,
            setsigdef=_ALL_SIGNALS,
            setsigmask=(),
        )
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        os.write(streams[2], f"cannot start {argv[0]}: {cause}\n".encode(errors="replace"))
        return {"status": 127}
    for stream in streams:
        os.close(stream)
    tree = _Tree(leader, is_init, adopts)
    tree.watch(control, wakeup)
    return {"status": tree.status, "peak": tree.peak, "complete": adopts}


def _confine(order: "dict[str, Any]") -> None:
    """With namespaces, returns in their init, while the calling process stays outside until that ends."""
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


def _ward(control: socket.socket, streams: list[int]) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    size = int.from_bytes(control.recv(4, socket.MSG_WAITALL))
    order = marshal.loads(control.recv(size, socket.MSG_WAITALL))
    report: dict[str, Any]
    try:
        _confine(order)
    except OSError as error:
        report = {"error": f"{error.filename}: {error.strerror}" if error.filename else error.strerror}
    else:
        report = _run(order, control, streams) if order["argv"] else {"status": 0}  # only a probe
    control.sendall(marshal.dumps(report))


def _serve(requests: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        with contextlib.suppress(OSError):  # without a fork, the socket closes and there is no report
            if os.fork() == 0:
                try:
                    requests.close()
                    for descriptor in descriptors:
                        os.set_inheritable(descriptor, False)
                    _ward(socket.socket(fileno=descriptors[0]), descriptors[1:])
                finally:
                    os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
