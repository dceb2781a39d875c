"""Our end of the small process that forks a warden for each command. `warden.py` is the other."""

import contextlib
import importlib.util
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from supervisor.processes import open_files

WARDEN = Path(__file__).with_name("warden.py")
_PATIENCE = 60.0  # seconds


class ForkServer:
    """It ends with us at the latest. Its wardens do not depend on it."""

    def __init__(self) -> None:
        users_limit = open_files.raise_limit()
        self._requests, theirs = socket.socketpair()
        self._requests.settimeout(_PATIENCE)
        with theirs:
            # A session of its own keeps the terminal, and its Ctrl-C, away from every command.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", WARDEN, str(theirs.fileno()), str(users_limit), *_import_path()],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def fork(self, descriptors: Sequence[int]) -> None:
        """Hands a new warden its control socket and its command's three streams. Raises OSError."""
        socket.send_fds(self._requests, [b"w"], descriptors)
        if not (answer := self._requests.recv(1)):
            raise ConnectionError("the fork server died")
        if answer[0]:
            raise OSError(answer[0], os.strerror(answer[0]))

    def close(self) -> None:
        self._requests.close()
        self._process.kill()
        self._process.wait()


_started_early: list[ForkServer] = []


def start_early() -> None:
    """Lets a server load while the caller does other work. If it cannot start, its first user finds out."""
    with contextlib.suppress(OSError):
        _started_early.append(ForkServer())


def take() -> ForkServer:
    try:
        return _started_early.pop()
    except IndexError:
        return ForkServer()


def _import_path() -> list[str]:
    """Where the server must look for modules, since it starts without site-packages."""
    spec = importlib.util.find_spec("psutil")
    assert spec and spec.origin
    return [str(WARDEN.parents[2]), str(Path(spec.origin).parents[1])]
