"""The supervisor's side of one warden."""

import contextlib
import marshal
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from supervisor.processes.confinement import ConfinementFailed
from supervisor.processes.output import CappedLog, Lines
from supervisor.processes.protocol import Command, Exit
from supervisor.processes.survivors import kill_abandoned

Sink = Callable[[bytes], None]
_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20


def _read_report(data: bytes) -> dict[str, Any]:
    """Empty if the warden died without a word."""
    report: dict[str, Any] = marshal.loads(data) if data else {}
    if "error" in report:
        raise ConfinementFailed(report["error"])
    return report


class Tree(Protocol):
    """A command with all that it starts, on this machine or another."""

    is_over: bool

    def wait(self, seconds: float | None = None) -> Exit | None: ...

    def stop(self) -> None: ...


class ProcessTree:
    """Owns the control socket and the pipes, and feeds each pipe to its sink."""

    def __init__(self, control: socket.socket, pipes: Mapping[int, Sink], mark: str) -> None:
        self._control, self._pipes, self._mark = control, dict(pipes), mark
        self._lock = threading.Lock()
        self._report = b""
        self._started = time.time()
        self._exit: Exit | None = None
        self.is_over = False
        self._poll = select.poll()
        for descriptor in (control.fileno(), *pipes):
            self._poll.register(descriptor, select.POLLIN)

    def wait(self, seconds: float | None = None) -> Exit | None:
        deadline = None if seconds is None else time.monotonic() + seconds
        while not self.is_over:
            left = 1.0 if deadline is None else min(1.0, max(0.0, deadline - time.monotonic()))
            for descriptor, _ in self._poll.poll(left * 1000):
                if descriptor in self._pipes:
                    self._copy(descriptor)
                elif not self.is_over:
                    self._listen()
            if not self.is_over and deadline is not None and time.monotonic() >= deadline:
                return None
        if self._exit is None:
            report = _read_report(self._report)
            self._exit = Exit(report.get("status", -9), self._started, time.time(), report.get("peak"))
        return self._exit

    def stop(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._control.send(b"s", socket.MSG_DONTWAIT)

    def kill(self) -> None:
        """Ends the tree with no grace, and returns once it is dead. Safe beside a thread that waits."""
        with self._lock:
            if self._control.fileno() < 0:
                return
            with contextlib.suppress(OSError):  # macOS refuses a second time, and once the warden has gone
                self._control.shutdown(socket.SHUT_WR)
            # Not for POLLHUP alone: on macOS, the report's arrival would use up that wait's only event.
            poll = select.poll()
            poll.register(self._control, select.POLLIN)
            deadline = time.monotonic() + 15
            while time.monotonic() < deadline and not any(e & select.POLLHUP for _, e in poll.poll(100)):
                time.sleep(0.001)
            if not (self._report or self._has_unread_report()):
                kill_abandoned(self._mark)

    def _has_unread_report(self) -> bool:
        try:
            return bool(self._control.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        except OSError:
            return False

    def _copy(self, pipe: int, size: int = _CHUNK) -> None:
        if data := os.read(pipe, size):
            self._pipes[pipe](data)
        else:
            self._drop(pipe)

    def _drop(self, pipe: int) -> None:
        self._poll.unregister(pipe)
        del self._pipes[pipe]
        os.close(pipe)

    def _listen(self) -> None:
        with contextlib.suppress(ConnectionError):  # a reset: it ended with our "stop" unread
            if data := self._control.recv(_CHUNK):
                self._report += data
                return
        if not self._report:
            kill_abandoned(self._mark)
        # One read each, not up to the end: a daemon outside the tree may have been handed the pipe.
        for pipe in list(self._pipes):
            os.set_blocking(pipe, False)
            with contextlib.suppress(BlockingIOError):
                self._copy(pipe, _LARGEST_PIPE)
            if pipe in self._pipes:
                self._drop(pipe)
        with self._lock:
            self._control.close()
        self.is_over = True


class LoggedProcess:
    """A tree whose output goes where its command asks."""

    tree: Tree

    def __init__(self, command: Command) -> None:
        self._log = CappedLog(command.log)
        self._lines = Lines(command.on_line) if command.on_line else None
        self._errors = Lines(command.on_error_line) if command.on_error_line else None
        self._recent = b""
        self.last_output = (time.time(), "")
        #: One pipe keeps the two streams in order, so they part only when somebody reads one of them.
        self.sinks: list[Sink] = [self._on_stdout, self._on_stderr] if self._lines else [self._on_output]

    def wait(self, seconds: float | None = None) -> Exit | None:
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        try:
            while not (result := self.tree.wait(min(1.0, deadline - time.monotonic()))):
                self._log.refresh()
                if time.monotonic() >= deadline:
                    break
        finally:
            if self.tree.is_over:
                self.close()
        return result

    def stop(self) -> None:
        self.tree.stop()

    def close(self) -> None:
        self._log.close()
        for lines in filter(None, (self._lines, self._errors)):
            lines.close()

    def _on_stdout(self, data: bytes) -> None:
        self._on_output(data)
        if self._lines:
            self._lines.write(data)

    def _on_stderr(self, data: bytes) -> None:
        self._on_output(data)
        if self._errors:
            self._errors.write(data)

    def _on_output(self, data: bytes) -> None:
        self._log.write(data)
        self._recent = (self._recent + data[-2000:])[-2000:]
        lines = self._recent.rstrip().splitlines()
        self.last_output = (time.time(), lines[-1].decode(errors="replace") if lines else self.last_output[1])
