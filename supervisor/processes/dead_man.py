"""A process that kills our commands if we fall silent. A warden only notices our death, and not a freeze."""

import contextlib
import os
import select
import subprocess
import sys
from pathlib import Path

from supervisor.processes.survivors import reap

_START = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as it; it.watch(sys.argv[2])"


class DeadMan:
    """It guards the commands of the launchers with that `marker`, from the first `postpone` on."""

    def __init__(self, marker: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, Path(__file__).parents[2], marker],
            cwd="/",
            bufsize=0,
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def postpone(self, seconds: float) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it has acted, or is closed
            self._process.stdin.write(b"%f\n" % max(0.0, seconds))

    def close(self) -> None:
        with self._process:
            self._process.kill()


def watch(marker: str) -> None:
    seconds = None
    while select.select([0], [], [], seconds)[0]:
        if not (said := os.read(0, 1 << 16)):
            return
        seconds = float(said.split()[-1])
    reap(marker)
