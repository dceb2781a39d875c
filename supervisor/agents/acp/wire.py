"""Messages to and from one agent process, as the protocol's library wants its transport."""

import asyncio
import json
import os
from pathlib import Path
from typing import Any


class Wire:
    """The channel of messages to and from one agent process.

    It is made before the process, which reads `path` as its input. All but `hand` belongs to the loop.
    """

    def __init__(self, path: Path, loop: asyncio.AbstractEventLoop) -> None:
        os.mkfifo(path, 0o600)
        self.path, self._loop = path, loop
        # For reading too, so that neither side's open waits for the other.
        self._pipe = os.fdopen(os.open(path, os.O_RDWR), "wb", buffering=0)
        self._is_reader = True
        self._has_ended = False
        self._sending = asyncio.Lock()
        self._inbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    def hand(self, message: dict[str, Any] | None) -> None:
        """Passes on a message from the agent. None is the end of the stream."""
        self._has_ended = self._has_ended or message is None
        self._loop.call_soon_threadsafe(self._inbox.put_nowait, message)

    async def receive(self) -> dict[str, Any] | None:
        return await self._inbox.get()

    async def send(self, message: dict[str, Any]) -> None:
        # Not through the loop's pipe transport: on macOS, it takes a FIFO with unread data for a closed one.
        data = memoryview(json.dumps(message).encode() + b"\n")
        async with self._sending:
            while data:
                try:
                    data = data[os.write(self._descriptor(), data) :]
                except BlockingIOError:
                    await asyncio.sleep(0.002)

    async def close(self) -> None:
        self._pipe.close()

    def _descriptor(self) -> int:
        if self._pipe.closed or self._has_ended:
            raise ConnectionError
        if self._is_reader:
            # The process reads by now. Once we do not, a write fails if it has gone.
            writer = os.fdopen(os.open(self.path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)
            self._pipe.close()
            self._pipe, self._is_reader = writer, False
        return self._pipe.fileno()
