"""Running a short program of our own choosing, such as git."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Completed(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def complaint(self) -> str:
        return self.stderr.decode(errors="replace").strip() or f"exit status {self.status}"


def run_plain(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes = b"", timeout: float | None = None
) -> Completed:
    """Runs a program to its end, and returns its status and output.

    Raises TimeoutError, with the program's whole group ended, when the time is up.
    """
    pipe = subprocess.PIPE
    # A session of its own: Ctrl-C must not cut git off while it saves work or updates the checkout.
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise TimeoutError from None
            raise
    return Completed(process.returncode, stdout, stderr)


def start_detached(argv: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, inherit: int) -> None:
    """Starts a program that has no terminal, pipe or parent of ours. It gets the descriptor `inherit`."""
    nothing = subprocess.DEVNULL
    with log.open("wb") as errors:
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *argv],
            cwd=cwd,
            env=env,
            stdin=nothing,
            stdout=nothing,
            stderr=errors,
            pass_fds=[inherit],
            start_new_session=True,
        )
