"""Starting commands so that nothing they start outlives them, or us."""

import itertools
import marshal
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from supervisor.errors import Interrupted, SuperviseError
from supervisor.processes import fork_server, open_files, system
from supervisor.processes.confinement import Bind, Confinement, Overlay
from supervisor.processes.marks import VARIABLE, family
from supervisor.processes.plain import Completed
from supervisor.processes.protocol import Command, Process
from supervisor.processes.tree import LoggedProcess, ProcessTree, Sink


def _plain(mount: Overlay | Bind) -> tuple[object, ...]:
    if isinstance(mount, Bind):
        return "bind", str(mount.source), str(mount.target), mount.writable
    upper, work = (path and str(path) for path in (mount.upper, mount.work))
    return "overlay", str(mount.target), [str(layer) for layer in mount.lower], upper, work


class Launcher:
    """The starter of commands, each under a warden of its own.

    Safe from any thread. `marker` is the name by which `survivors.reap` finds its commands later.

    `private` says that each command has its directory to itself, so that a daemon found there is its own.
    """

    def __init__(self, environment: Mapping[str, str], marker: str = "", private: bool = False) -> None:
        open_files.raise_limit()
        self._private = private
        self._environment = dict(environment)
        self._family = f"{family(marker)}{os.urandom(6).hex()}"
        self._serial = itertools.count()
        self._lock = threading.RLock()
        self._server: fork_server.ForkServer | None = None
        self._trees: dict[ProcessTree, bool] = {}  # True for a command, which `interrupt` stops
        self._interrupted = False
        self._obstacle: list[str | None] = []

    def start(self, command: Command, cwd: Path, confinement: Confinement | None = None) -> Process:
        environment = {**self._environment, "PWD": str(cwd), **command.env}
        if command.programs:
            environment["PATH"] = f"{command.programs}:{environment.get('PATH', os.defpath)}"
        order = self._order(command.argv, cwd, environment, confinement)
        order["private_folder"] = str(cwd) if self._private else None
        order["terminal"] = command.terminal
        if command.on_mark:
            command.on_mark(order["mark"])
        with self._lock, open(command.stdin or os.devnull, "rb") as stdin:
            if self._interrupted:
                raise Interrupted
            process = LoggedProcess(command)
            try:
                if command.streams:
                    process.tree = self._keep(
                        ProcessTree(self._send(order, command.streams), {}, order["mark"]), True
                    )
                else:
                    process.tree = self._launch(order, stdin.fileno(), process.sinks, is_command=True)
            except BaseException:
                process.close()
                raise
        return process

    def runner(
        self, confinement: Confinement | None
    ) -> Callable[[Sequence[str], Path, Mapping[str, str], bytes, float | None], Completed]:
        """A function like `run_plain` whose commands are confined.

        It still works after `interrupt`, so that work can be saved.
        """
        return partial(self._run, confinement)

    def namespace_obstacle(self) -> str | None:
        """Why commands cannot have mounts and process ids of their own here, if they cannot."""
        with self._lock:
            if not self._obstacle:
                self._obstacle.append(self._probe())
            return self._obstacle[0]

    def protection(self, directories: Sequence[Path]) -> Literal["mount", "landlock"] | None:
        """How a confinement would keep these directories from being written, if it can at all."""
        if not self.namespace_obstacle():
            return "mount"
        from supervisor.processes.kernel import landlock_version  # ctypes is slow to import

        # Landlock would also freeze each directory above them, and tools create files in these.
        needed = [self._environment.get(name) for name in ("HOME", "TMPDIR")] + ["/tmp"]
        above = {parent for directory in directories for parent in directory.resolve().parents}
        if any(path and Path(path).resolve() in above for path in needed):
            return None
        if not all(os.access(parent, os.R_OK) for parent in above):
            return None
        return "landlock" if landlock_version() >= 2 else None  # version 1 forbids most renames

    def interrupt(self) -> None:
        """Stops every command. From now on `start` raises Interrupted."""
        with self._lock:
            self._interrupted = True
            for tree, is_command in self._trees.items():
                if is_command:
                    tree.stop()

    def close(self) -> None:
        """Ends every process that it started, and returns when they are dead."""
        with self._lock:
            self._interrupted = True
            for tree in self._trees:
                tree.kill()
            self._trees.clear()
            self._end_server()

    def _probe(self) -> str | None:
        if sys.platform != "linux":
            return "only Linux has the namespaces"
        if self._environment.get("SUPERVISE_NO_NAMESPACES", "0") not in ("", "0"):
            return "SUPERVISE_NO_NAMESPACES is set"
        if system.is_portable():
            return f"{system.PORTABLE} is set"
        order = self._order((), Path("/"), {}, None) | {"namespaces": True}
        with open(os.devnull, "rb") as nothing, self._send(order, [nothing.fileno()] * 3) as control:
            data = control.recv(1 << 16, socket.MSG_WAITALL)
        report = marshal.loads(data) if data else {"error": "the attempt was killed"}
        return f"namespaces are not allowed ({report['error']})" if "error" in report else None

    def _run(
        self,
        confinement: Confinement | None,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdin: bytes = b"",
        timeout: float | None = None,
    ) -> Completed:
        stdout: list[bytes] = []
        stderr: list[bytes] = []
        order = self._order(argv, cwd, {**env, "PWD": str(cwd)}, confinement)
        with tempfile.TemporaryFile() if stdin else open(os.devnull, "r+b") as file:
            file.write(stdin)
            file.seek(0)
            tree = self._launch(order, file.fileno(), [stdout.append, stderr.append], is_command=False)
        try:
            result = tree.wait(timeout)
        finally:
            if not tree.is_over:
                tree.kill()
                tree.wait()
        if result is None:
            raise TimeoutError
        return Completed(result.status, b"".join(stdout), b"".join(stderr))

    def _order(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], confinement: Confinement | None
    ) -> dict[str, Any]:
        mounts = list(confinement.mounts) if confinement else []
        protect = [path.resolve() for path in confinement.protect] if confinement else []
        method = self.protection(protect) if protect else None
        if method == "mount":
            mounts += [Bind(path, path) for path in protect]
        mark = f"{self._family}/{next(self._serial)}/"
        return {
            "argv": [str(word) for word in argv],
            "cwd": str(cwd),
            "env": {**env, VARIABLE: mark},
            "namespaces": bool(mounts),
            "mounts": [_plain(mount) for mount in mounts],
            "landlock": [str(path) for path in protect if method == "landlock"],
            "mark": mark,
            "private_folder": None,
            "terminal": None,
        }

    def _launch(
        self, order: dict[str, Any], stdin: int, sinks: Sequence[Sink], is_command: bool
    ) -> ProcessTree:
        readers, writers = zip(*(os.pipe() for _ in sinks), strict=True)
        try:
            control = self._send(order, [stdin, writers[0], writers[-1]])
        except BaseException:
            for reader in readers:
                os.close(reader)
            raise
        finally:
            for writer in writers:
                os.close(writer)
        return self._keep(
            ProcessTree(control, dict(zip(readers, sinks, strict=True)), order["mark"]), is_command
        )

    def _keep(self, tree: ProcessTree, is_command: bool) -> ProcessTree:
        with self._lock:
            self._trees = {old: flag for old, flag in self._trees.items() if not old.is_over}
            self._trees[tree] = is_command
        return tree

    def _send(self, order: dict[str, Any], streams: Sequence[int]) -> socket.socket:
        """Has a warden forked for the order, and returns its control socket."""
        data = marshal.dumps(order)
        try:
            try:
                control = self._fork(streams)
            except (ConnectionError, TimeoutError):  # the server died; no warden has had the order yet
                control = self._fork(streams)
            try:
                control.sendall(len(data).to_bytes(4) + data)
            except BaseException:
                control.close()
                raise
        except OSError as error:
            hint = "check the limits on processes and open files (`ulimit -a`), or lower --jobs"
            raise SuperviseError(f"cannot start a process: {error.strerror or error}", hint) from error
        return control

    def _fork(self, streams: Sequence[int]) -> socket.socket:
        ours, theirs = socket.socketpair()
        # `theirs` stays open until the answer: macOS may collect as garbage a socket that is only in transit.
        with theirs, self._lock:
            try:
                self._server = self._server or fork_server.take()
                self._server.fork([theirs.fileno(), *streams])
            except BaseException:
                ours.close()
                self._end_server()
                raise
        return ours

    def _end_server(self) -> None:
        if self._server:
            self._server.close()
            self._server = None
