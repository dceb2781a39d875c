"""The page's requests. Each opens the journal afresh, in a thread, so a run may start at any time."""

import asyncio
import contextlib
import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from boundary.problems import InvalidInput
from supervisor.dashboard import details
from supervisor.dashboard.decisions import DecisionQueue
from supervisor.dashboard.overview import Document, overview
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.commands import Decide
from supervisor.journal.lock import holder
from supervisor.journal.store import Journal

T = TypeVar("T")

#: Seconds within which a file may change again and keep its time stamp.
_COARSE = 2.0


class _Choice(msgspec.Struct, forbid_unknown_fields=True):
    run: str
    task: str
    subject: str
    approve: bool
    comment: str | None = None


class _Answer(NamedTuple):
    key: object
    body: bytes
    tag: str


class Api:
    def __init__(self, repo: Repository, decisions: DecisionQueue) -> None:
        self._repo, self._decisions = repo, decisions
        self._latest = _Answer(None, b"", "")

    def routes(self, prefix: str) -> list[web.RouteDef]:
        reads = {"state": self._state, "owners": self._owners, "task": self._task, "diff": self._diff}
        return [
            *(web.get(f"{prefix}/{name}", handler) for name, handler in reads.items()),
            web.post(f"{prefix}/decide", self._decide),
        ]

    async def _reading(self, read: Callable[[Journal], T]) -> T:
        def work() -> T:
            with contextlib.closing(Journal(self._repo.state_dir)) as journal:
                return read(journal)

        return await asyncio.to_thread(work)

    async def _state(self, request: web.Request) -> web.Response:
        name, folder, receipts = request.query.get("run"), self._repo.state_dir, self._decisions.receipts()
        changes = [_changed(folder / file) for file in ("journal.sqlite", "journal.sqlite-wal")]
        key = (name, receipts, holder(folder), changes)
        answer = self._latest
        if answer.key != key:
            is_settled = time.time() - max(changes) > _COARSE
            extra = {"repository": self._repo.root.name, "receipts": receipts}
            body = await self._reading(lambda journal: _encode(overview(self._repo, journal, name) | extra))
            tag = f'"{hashlib.sha256(body).hexdigest()}"'
            answer = self._latest = _Answer(key if is_settled else None, body, tag)
        headers = {"ETag": answer.tag, "X-Now": str(time.time())}
        if request.headers.get("If-None-Match") == answer.tag:
            return web.Response(status=304, headers=headers)
        return web.Response(body=answer.body, content_type="application/json", headers=headers)

    async def _owners(self, _: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(details.owners, self._repo))

    async def _task(self, request: web.Request) -> web.Response:
        run, task, number = _attempt_in(request)
        return web.json_response(await self._reading(lambda j: details.attempt_details(j, run, task, number)))

    async def _diff(self, request: web.Request) -> web.Response:
        run, task, number = _attempt_in(request)
        if subject := request.query.get("subject"):
            diff = await self._reading(lambda j: details.held_diff(self._repo, j, run, task, subject))
        else:
            diff = await self._reading(lambda j: details.saved_diff(self._repo, j, run, task, number))
        return web.json_response(diff)

    async def _decide(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":  # which no form can send
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        try:
            choice = msgspec.json.decode(await request.read(), type=_Choice)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        await self._reading(lambda journal: details.held(journal, choice.run, choice.task, choice.subject))
        decision = Decide(choice.task, choice.approve, choice.subject, choice.comment or "", run=choice.run)
        return web.json_response({"number": self._decisions.submit(decision)}, status=202)


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except SuperviseError as error:
        return web.json_response({"error": error.message, "hint": error.hint}, status=409)
    except (InvalidInput, OSError) as error:
        return web.json_response({"error": str(error), "hint": None}, status=409)


def _attempt_in(request: web.Request) -> tuple[str, str, int | None]:
    query = request.query
    try:
        return query["run"], query["task"], int(query["attempt"]) if "attempt" in query else None
    except (KeyError, ValueError):
        raise web.HTTPBadRequest(text="Give run and task, and attempt as a number if at all.") from None


def _changed(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _encode(document: Document) -> bytes:
    # The standard encoder, since it can spell a file name that is not UTF-8.
    return json.dumps(document, separators=(",", ":")).encode()
