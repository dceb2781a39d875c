"""Reading a reply as it passes through: its usage, its errors, and whether it came whole."""

import re
from typing import Any

import msgspec

from supervisor.gateway.apis.openai import without_usage
from supervisor.gateway.apis.protocol import ModelAnswer, ModelApi

#: The most that is kept of one event or document. Anything longer passes unread.
LONGEST = 64 * 2**20
_EVENT_END = re.compile(rb"\r?\n\r?\n|\r\r")


def parse(data: bytes | bytearray) -> Any:
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        return None


class JsonReply:
    """A JSON reply, which says nothing until it has ended."""

    opened = False
    failed_at_once = False

    def __init__(self, api: ModelApi | None) -> None:
        self.answer = ModelAnswer()
        self._api = api
        self._kept = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """Reads a chunk of the reply, and returns what the child is to get."""
        if self._api and len(self._kept) < LONGEST:
            self._kept += chunk
        else:
            self.opened = True
        return chunk

    def end(self) -> bytes:
        found = parse(self._kept)
        for message in found if isinstance(found, list) else [found]:
            if self._api:
                self._api.read(message, self.answer)
        self.failed_at_once = self.answer.error is not None
        # Without a length, only the syntax tells that JSON was cut.
        self.answer.complete = found is not None or self.opened or not self._kept.startswith((b"{", b"["))
        return b""


class Events:
    """A reply that comes as server-sent events."""

    def __init__(self, api: ModelApi, hide_usage: bool) -> None:
        self.answer = ModelAnswer()
        #: Whether the first event has come, and whether that was an error.
        self.opened = False
        self.failed_at_once = False
        self._api = api
        self._hide_usage = hide_usage
        self._kept = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        searched = max(len(self._kept) - 3, 0)
        self._kept += chunk
        ends = [found.end() for found in _EVENT_END.finditer(self._kept, searched)]
        if not ends and len(self._kept) > LONGEST:
            ends, self.opened = [len(self._kept)], True
        shown, start = [], 0
        for end in ends:
            shown.append(self._take(bytes(self._kept[start:end])))
            start = end
        del self._kept[:start]
        return b"".join(shown) if self._hide_usage else chunk

    def end(self) -> bytes:
        shown = self._take(bytes(self._kept))
        return shown if self._hide_usage else b""

    def _take(self, event: bytes) -> bytes:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:")).strip()
        if not data:
            return event
        if data == b"[DONE]":
            self.answer.complete = True
        message = parse(data)
        self._api.read(message, self.answer)
        if not self.opened and message != {"type": "ping"}:
            self.opened, self.failed_at_once = True, self.answer.error is not None
        return without_usage(event, message) if self._hide_usage else event
