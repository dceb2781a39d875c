"""Shell commands and programs that we know nothing about: the exit status and the last line."""

import signal

from supervisor.agents.protocol import Outcome


def describe_status(status: int) -> str | None:
    """An exit status in words, or None for success."""
    if status >= 0:
        return f"exited with status {status}" if status else None
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


class PlainTranscript:
    def __init__(self) -> None:
        self._last: str | None = None

    def feed(self, line: str) -> None:
        self._last = line.strip() or self._last

    def outcome(self, status: int) -> Outcome:
        return Outcome(describe_status(status), self._last)
