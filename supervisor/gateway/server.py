"""The gateway's event loop and its one handler."""

import asyncio
import logging
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from aiohttp import web

from supervisor.gateway.accounts import Account, Books
from supervisor.gateway.exchange import Exchange
from supervisor.gateway.inbound import LARGEST, Inbound, refusal
from supervisor.gateway.link import Link
from supervisor.gateway.relay import Abandoned
from supervisor.gateway.upstreams import Upstream
from supervisor.gateway.usage_writer import UsageWriter


class GatewayServer:
    def __init__(self, paces: bool, upstreams: Sequence[Upstream], books: Books) -> None:
        self._paces = paces
        self._upstreams = upstreams
        self._books = books
        self._usage_writer = UsageWriter(books)
        self._links: list[Link] = []
        self._handlers: dict[asyncio.Task[Any], Account] = {}
        self._loop = asyncio.new_event_loop()
        self._lock = threading.Lock()
        self._ending = False
        self._draining: list[Future[None]] = []
        self._ended = threading.Event()

    def run(self, listener: socket.socket, ended: socket.socket) -> None:
        """Serves until the other end of `ended` is closed."""
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve(listener, ended))
        finally:
            self._ending = True
            self._usage_writer.close()
            self._ended.set()

    def drain(self, account: Account) -> None:
        """Cancels the account's requests, and waits for their records. Call it from another thread."""
        with self._lock:
            done = (
                None if self._ending else asyncio.run_coroutine_threadsafe(self._cancel(account), self._loop)
            )
            if done:
                self._draining = [*(other for other in self._draining if not other.done()), done]
        if done:
            done.result()
        else:
            self._ended.wait()
        if account.traffic.requests:
            self._usage_writer.wait_until_recorded()

    def warnings(self) -> list[str]:
        """The errors in counting usage. Call once `run` has returned."""
        return self._usage_writer.warnings()

    async def _serve(self, listener: socket.socket, ended: socket.socket) -> None:
        self._links = [Link(upstream) for upstream in self._upstreams]
        # aiohttp quotes malformed requests in its log, credentials and all.
        silent = logging.Logger("gateway", logging.CRITICAL + 1)
        handler = web.Server(
            self._handle,
            handler_cancellation=True,
            logger=silent,
            access_log=None,
            auto_decompress=False,
            max_field_size=2**16,
        )
        listening = await self._loop.create_server(handler, sock=listener, backlog=1024)
        ended.setblocking(False)
        await self._loop.sock_recv(ended, 1)
        with self._lock:
            self._ending = True
        listening.close()
        await self._cancel(None)
        await asyncio.gather(*map(asyncio.wrap_future, self._draining))
        for connection in handler.connections:
            connection.force_close()
        for link in self._links:
            await link.close()

    async def _cancel(self, account: Account | None) -> None:
        if tasks := [task for task, owner in self._handlers.items() if account in (owner, None)]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        secret, _, rest = request.raw_path.removeprefix("/").partition("/")
        account = self._books.accounts.get(secret)
        if not account or self._ending:
            return refusal(404, "this URL belongs to no running agent")
        if request.headers.get("upgrade", "").lower() == "websocket":
            return refusal(426, "the gateway does not carry WebSockets; use HTTP")
        for link in self._links:
            if url := link.upstream.locate(f"/{rest}"):
                break
        else:
            return refusal(404, "this path is outside the provider's base URL")
        task = asyncio.current_task()
        assert task
        self._handlers[task] = account
        try:
            if (body := await _read_body(request)) is None:
                account.traffic.failure = f"the request is larger than {LARGEST // 2**20} MiB"
                account.traffic.hopeless = True
                return refusal(413, account.traffic.failure)
            inbound = Inbound(request, link, url, body, account.network)
            return await Exchange(link, inbound, account, self._usage_writer, self._paces).run()
        except (Abandoned, ConnectionError):
            return refusal(400, "the agent hung up")
        except Exception as error:
            # Nothing is logged, so this is the only trace of a bug. Its text might hold a credential.
            account.traffic.failure = f"the gateway failed ({type(error).__name__})"
            raise
        finally:
            del self._handlers[task]


async def _read_body(request: web.BaseRequest) -> bytes | None:
    if (request.content_length or 0) > LARGEST:
        return None
    if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        if (size := size + len(chunk)) > LARGEST:
            return None
    return b"".join(chunks)
