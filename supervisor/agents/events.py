"""Reading programs that print one JSON event a line."""

import json
import re
from typing import Any

from supervisor.agents.plain import describe_status
from supervisor.agents.protocol import Outcome
from supervisor.agents.writes import Writes

_LINE_WIDTH = 200
_ID = re.compile(r"\w[\w-]{7,63}", re.ASCII)


class EventTranscript:
    """A reader of JSON events. Only a run that says it has finished, with no error, counts as success."""

    def __init__(self) -> None:
        self.finished = False
        self.error: str | None = None
        #: What it is trying to get past.
        self.retry: str | None = None
        self.said: str | None = None
        self.conversation: str | None = None
        self.answered = False
        self.writes = Writes()
        self._noise: str | None = None

    def take(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def name_conversation(self, name: object) -> None:
        """The id will stand in file names and command lines, so nothing odd is taken for one."""
        if not self.conversation and isinstance(name, str) and _ID.fullmatch(name):
            self.conversation = name

    def feed(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            self.take(event)
        elif not line.startswith("{"):  # else an event that was cut short
            self._noise = one_line(line) or self._noise

    def outcome(self, status: int) -> Outcome:
        failure = self.error or describe_status(status)
        if not self.finished and not self.error:
            failure = failure or "ended without a result"
            if cause := (f"while retrying after {self.retry}" if self.retry else self._noise):
                failure = f"{failure}: {cause}"
        return Outcome(failure, self.said)


def dig(value: object, *keys: str) -> Any:
    """The value at a path of keys in nested JSON, or None unless every step is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number(value: object, *keys: str) -> int:
    """A count of tokens, or 0 for anything that is not one."""
    found = dig(value, *keys)
    return found if type(found) is int and 0 <= found < 2**40 else 0


def dollars(value: object, *keys: str) -> float | None:
    """None for 0 too, which is what programs say of a model whose price they do not know."""
    found = dig(value, *keys)
    return float(found) if type(found) in (int, float) and 0 < found < 1e9 else None


def one_line(text: object) -> str | None:
    """The first line that says something: a Markdown heading such as '## Summary' does not."""
    lines = [line.strip() for line in text.splitlines() if line.strip()] if isinstance(text, str) else []
    if not lines:
        return None
    line = next((line for line in lines if not line.startswith("#")), lines[0])
    return line if len(line) <= _LINE_WIDTH else line[: _LINE_WIDTH - 1] + "…"
