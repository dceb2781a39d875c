"""A mock of Anthropic's Messages API on loopback. It takes its rules as JSON, and prints its URL."""

import asyncio
import json
import math
import random
import socket
import sys
import time
from dataclasses import dataclass

from aiohttp import web

from tests.gateway.limiters import KINDS, admit, announce


@dataclass
class Rules:
    limit: int = 0
    window: float = 1
    kind: str = "bucket"
    at_once: float = math.inf
    headers: bool = False
    bad_gateways: float = 0
    resets: float = 0
    #: The share of requests that get a 429, whatever the pace.
    by_chance: float = 0


def _event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def _error(status: int, kind: str, headers: dict[str, str]) -> web.Response:
    body = {"type": "error", "error": {"type": kind, "message": kind}}
    return web.json_response(body, status=status, headers=headers)


class Provider:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.random, self.open = rules, random.Random(0), 0
        self.limiter = KINDS[rules.kind](rules.limit, rules.window) if rules.limit else None
        self.seen: list[tuple[float, int]] = []
        self.notes: list[object] = []

    async def messages(self, request: web.Request) -> web.StreamResponse:
        asked, rules = await request.json(), self.rules
        now, luck = time.monotonic(), self.random.random()
        passed = self.open < rules.at_once and (not self.limiter or admit(self.limiter, now))
        passed &= luck < 1 - rules.by_chance
        headers = announce(self.limiter, now) if rules.headers else {}
        status = 429 if not passed else 502 if luck < rules.bad_gateways + rules.resets else 200
        self.seen.append((now, status))
        if status == 429:
            return _error(status, "rate_limit_error", headers)
        if status == 502:
            if luck < rules.resets and request.transport:
                request.transport.abort()
            return _error(status, "api_error", headers)
        self.open += 1
        try:
            reply = web.StreamResponse(headers={"content-type": "text/event-stream", **headers})
            await reply.prepare(request)
            message = {"model": asked["model"], "usage": {"input_tokens": 500, "output_tokens": 1}}
            await reply.write(_event("message_start", message=message))
            for _ in range(asked["max_tokens"]):
                await reply.write(_event("content_block_delta", delta={"type": "text_delta", "text": "word"}))
                await asyncio.sleep(self.random.uniform(0.05, 0.15))
            await reply.write(_event("message_delta", usage={"output_tokens": asked["max_tokens"]}))
            await reply.write(_event("message_stop"))
        except ConnectionError:
            pass
        finally:
            self.open -= 1
        return reply

    async def note(self, request: web.Request) -> web.Response:
        self.notes.append(await request.json())
        return web.Response()

    async def log(self, _: web.Request) -> web.Response:
        return web.json_response({"seen": self.seen, "notes": self.notes, "open": self.open})


if __name__ == "__main__":
    provider, app = Provider(Rules(**json.loads(sys.argv[1]))), web.Application()
    app.router.add_post("/v1/messages", provider.messages)
    app.router.add_post("/note", provider.note)
    app.router.add_get("/log", provider.log)
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=256)
