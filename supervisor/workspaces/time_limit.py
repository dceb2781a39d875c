"""How long `setup`, `regenerate` and the check may take."""

import contextlib
import time

import msgspec

from supervisor.config.units import format_duration
from supervisor.git.repository import Repository
from supervisor.processes.awake import wait_or_stop
from supervisor.processes.protocol import Process
from supervisor.workspaces.files import load_json, save_json

_HOUR = 3600.0
_TIMES_LONGEST_PASS = 10


class TimedOut(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"timed out after {format_duration(seconds)}")


class TimeLimit(msgspec.Struct, frozen=True):
    repo: Repository
    #: The key in ownership.yaml of the command that is limited.
    step: str
    #: The file's `timeout`, if it has one.
    configured: float | None

    @property
    def seconds(self) -> float:
        longest = load_json(self.repo.state_dir / f"longest-{self.step}.json")
        allowed = _TIMES_LONGEST_PASS * longest if isinstance(longest, int | float) else 0
        return self.configured or max(_HOUR, allowed)

    def wait(self, process: Process) -> int:
        """Waits for the command, and returns its exit status.

        Raises TimedOut, with the command stopped, whatever it then exits with.
        """
        started, seconds = time.monotonic(), self.seconds
        if not (ended := wait_or_stop(process, seconds)):
            raise TimedOut(seconds)
        if ended.status == 0:
            self.passed_in(time.monotonic() - started)
        return ended.status

    def passed_in(self, seconds: float) -> None:
        if _TIMES_LONGEST_PASS * seconds > TimeLimit(self.repo, self.step, None).seconds:
            with contextlib.suppress(OSError):  # a full disk must not fail what has passed
                save_json(self.repo.state_dir / f"longest-{self.step}.json", seconds)
