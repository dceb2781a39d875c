"""Time limits that leave out a suspension of the supervisor, which also holds up output and model traffic."""

import time

from supervisor.processes.protocol import Exit, Process

#: Seconds. Whoever reads the clock does so at least this often, so a much longer gap was a suspension.
GLANCE = 1.0
_LONGEST_GAP = 2.5
#: Time for a command that has ended to be heard, should a short suspension have taken us past its limit.
LAST_LOOK = 0.1


class AwakeClock:
    def __init__(self) -> None:
        self._began = self._read = time.monotonic()
        self.suspended = 0.0

    def seconds(self) -> float:
        before, self._read = self._read, time.monotonic()
        if self._read - before > _LONGEST_GAP:
            self.suspended += self._read - before
        return self._read - self._began - self.suspended


def wait_or_stop(process: Process, seconds: float | None) -> Exit | None:
    """None if the time ran out, in which case the command has been stopped."""
    clock = AwakeClock()
    while (left := GLANCE if seconds is None else seconds - clock.seconds()) > 0:
        if ended := process.wait(min(left, GLANCE)):
            return ended
    if ended := process.wait(LAST_LOOK):
        return ended
    process.stop()
    process.wait()
    return None
