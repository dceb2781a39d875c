"""Serves the page on loopback until a signal comes."""

import asyncio
import os
import secrets
import signal
import socket
from collections.abc import Callable
from importlib.resources import files

from aiohttp import web

from supervisor.dashboard.api import Api, explain_errors
from supervisor.dashboard.desk import Desk
from supervisor.dashboard.guard import ADDRESS, add_headers, guard
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def serve(repo: Repository, port: int, announce: Callable[[str], None]) -> None:
    """Port 0 is any free one. `announce` gets the URL once it answers."""
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        message = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise SuperviseError(message, "choose another --port, or leave it out to get a free one") from None
    with listener:
        asyncio.run(_serve(repo, listener, announce))


async def _serve(repo: Repository, listener: socket.socket, announce: Callable[[str], None]) -> None:
    token, port, desk = secrets.token_urlsafe(24), listener.getsockname()[1], Desk(repo)
    app = web.Application(middlewares=[guard(token, port), explain_errors])
    app.on_response_prepare.append(add_headers)
    app.add_routes([*Api(repo, desk).routes(f"/{token}/api"), *_page(f"/{token}")])
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        announce(f"http://{ADDRESS}:{port}/{token}/")
        await stop.wait()
    finally:
        await runner.cleanup()
        await asyncio.to_thread(desk.close)


def _page(prefix: str) -> list[web.RouteDef]:
    """The files are read once, so no request ever names a path on disk."""
    bodies = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}

    async def send(request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        kind = _TYPES.get(name.rpartition(".")[2])
        if name not in bodies or kind is None:
            raise web.HTTPNotFound
        return web.Response(body=bodies[name], content_type=kind, charset="utf-8")

    async def add_slash(_: web.Request) -> web.Response:
        raise web.HTTPFound(f"{prefix}/")

    return [web.get(prefix, add_slash), web.get(prefix + "/{name:[^/]*}", send)]
