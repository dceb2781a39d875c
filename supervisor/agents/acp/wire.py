"""Messages to and from one agent process, as the protocol's library wants its transport."""

import asyncio
import json
import os
from pathlib import Path
from typing import Any


class Wire:
    """Made before the process, which reads `path` as its input. All but `hand` belongs to the loop."""

    def __init__(self, path: Path, loop: asyncio.AbstractEventLoop) -> None:
        os.mkfifo(path, 0o600)
        self.path, self._loop = path, loop
        # For reading too, so that neither side's open waits for the other.
        self._pipe = os.fdopen(os.open(path, os.O_RDWR), "wb", buffering=0)
        self._writer: asyncio.WriteTransport | None = None
        self._inbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    def hand(self, message: dict[str, Any] | None) -> None:
        """None is the end of the stream."""
        self._loop.call_soon_threadsafe(self._inbox.put_nowait, message)

    async def receive(self) -> dict[str, Any] | None:
        return await self._inbox.get()

    async def send(self, message: dict[str, Any]) -> None:
        if self._pipe.closed:
            raise ConnectionError
        if not self._writer:
            # Only now is there a reader. The loop would take a readable pipe for a closed one.
            both, self._pipe = self._pipe, _open_for_writing(self.path)
            both.close()
            self._writer, _ = await self._loop.connect_write_pipe(asyncio.Protocol, self._pipe)
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def close(self) -> None:
        if not self._writer:
            self._pipe.close()
        elif not self._writer.is_closing():
            self._writer.abort()


def _open_for_writing(path: Path) -> Any:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)
