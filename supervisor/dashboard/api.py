"""The page's requests. Each opens the journal afresh, in a thread, so a run may start at any time."""

import asyncio
import contextlib
import hashlib
import json
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from supervisor.dashboard import details, steering
from supervisor.dashboard.desk import Desk, explained
from supervisor.dashboard.logs import log_path, log_steps
from supervisor.dashboard.overview import Document, overview
from supervisor.dashboard.requests import ORDERS, Addition, Decision, Dismissal, OfATask, Order
from supervisor.git.repository import Repository
from supervisor.journal.commands import USERS_ERRORS
from supervisor.journal.lock import holder
from supervisor.journal.store import Journal

T = TypeVar("T")

#: Seconds within which a file may change again and keep its time stamp.
_COARSE = 2.0
#: Seconds for which an answer is kept. A branch can move, and a stall grow, with no change to the journal.
_FRESH = 3.0


class _Answer(NamedTuple):
    key: object
    body: bytes
    tag: str


class Api:
    def __init__(self, repo: Repository, desk: Desk) -> None:
        self._repo, self._desk = repo, desk
        self._latest = _Answer(None, b"", "")

    def routes(self, prefix: str) -> list[web.RouteDef]:
        reads = {
            "state": self._state,
            "owners": self._owners,
            "agents": self._agents,
            "task": self._task,
            "diff": self._diff,
            "log": self._log,
            "log.txt": self._whole_log,
        }
        return [
            *(web.get(f"{prefix}/{name}", handler) for name, handler in reads.items()),
            *(web.post(f"{prefix}/{action}", partial(self._order, action)) for action in ORDERS),
            web.post(f"{prefix}/dismiss", self._dismiss),
        ]

    async def _reading(self, read: Callable[[Journal], T]) -> T:
        def work() -> T:
            with contextlib.closing(Journal(self._repo.state_dir)) as journal:
                return read(journal)

        return await asyncio.to_thread(work)

    async def _state(self, request: web.Request) -> web.Response:
        name, folder, receipts = request.query.get("run"), self._repo.state_dir, self._desk.receipts()
        changes = [_changed(folder / file) for file in ("journal.sqlite", "journal.sqlite-wal")]
        key = (name, receipts, holder(folder), changes, time.monotonic() // _FRESH)
        answer = self._latest
        if answer.key != key:
            is_settled = time.time() - max(changes) > _COARSE
            body = await self._reading(lambda journal: _encode(overview(self._repo, journal, name, receipts)))
            tag = f'"{hashlib.sha256(body).hexdigest()}"'
            answer = self._latest = _Answer(key if is_settled else None, body, tag)
        headers = {"ETag": answer.tag, "X-Now": str(time.time())}
        if request.headers.get("If-None-Match") == answer.tag:
            return web.Response(status=304, headers=headers)
        return web.Response(body=answer.body, content_type="application/json", headers=headers)

    async def _owners(self, _: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(details.owners, self._repo))

    async def _agents(self, _: web.Request) -> web.Response:
        return web.json_response({"agents": await asyncio.to_thread(steering.agents, self._repo)})

    async def _task(self, request: web.Request) -> web.Response:
        run, task, number = _attempt_in(request)
        found = await self._reading(lambda j: details.attempt_details(self._repo, j, run, task, number))
        return web.json_response(found)

    async def _diff(self, request: web.Request) -> web.Response:
        run, task, number = _attempt_in(request)
        if subject := request.query.get("subject"):
            diff = await self._reading(lambda j: details.held_diff(self._repo, j, run, task, subject))
        else:
            diff = await self._reading(lambda j: details.saved_diff(self._repo, j, run, task, number))
        return web.json_response(diff)

    async def _log(self, request: web.Request) -> web.Response:
        path = log_path(self._repo.state_dir, request.query.get("name", ""))
        start, size = _number_in(request, "start"), _number_in(request, "size")
        return web.json_response(await asyncio.to_thread(log_steps, path, self._repo.root, start, size))

    async def _whole_log(self, request: web.Request) -> web.FileResponse:
        path = log_path(self._repo.state_dir, request.query.get("name", ""))
        return web.FileResponse(path, headers={"Content-Type": "text/plain; charset=utf-8"})

    async def _order(self, action: str, request: web.Request) -> web.Response:
        order = await _body(request, ORDERS[action])
        await self._reading(lambda journal: self._require_sense(journal, order))
        return web.json_response({"number": self._desk.submit(action, order)}, status=202)

    def _require_sense(self, journal: Journal, order: Order) -> None:
        if isinstance(order, Decision):
            details.held(journal, order.run, order.task, order.subject)
        elif isinstance(order, OfATask):
            journal.find_task(order.task, order.run)
        elif isinstance(order, Addition) and order.agent is not None:
            steering.require_agent(self._repo, order.agent)

    async def _dismiss(self, request: web.Request) -> web.Response:
        self._desk.dismiss((await _body(request, Dismissal)).number)
        return web.json_response({})


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except USERS_ERRORS as error:
        return web.json_response(explained(error), status=409)


async def _body(request: web.Request, kind: type[T]) -> T:
    if request.content_type != "application/json":  # which no form can send
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _attempt_in(request: web.Request) -> tuple[str, str, int | None]:
    if not {"run", "task"} <= request.query.keys():
        raise web.HTTPBadRequest(text="Give run and task.")
    return request.query["run"], request.query["task"], _number_in(request, "attempt")


def _number_in(request: web.Request, key: str) -> int | None:
    text = request.query.get(key)
    if text is not None and not re.fullmatch("[0-9]{1,15}", text):
        raise web.HTTPBadRequest(text=f"Give {key} as a number, if at all.")
    return None if text is None else int(text)


def _changed(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _encode(document: Document) -> bytes:
    # The standard encoder, since it can spell a file name that is not UTF-8.
    return json.dumps(document, separators=(",", ":")).encode()
