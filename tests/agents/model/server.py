"""A scripted model on a socket. Each API is a module with `PATH`, `read`, `stream` and `error`.

One whose requests may ask for no stream has `whole` too.
"""

import contextlib
import json
import socket
import sys
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Request:
    """What the model was asked, in the same words for every API."""

    model: str
    prompt: str  # the first thing that the user said, without what the agent adds around it
    tools: list[str]
    results: list[str]  # of the tool calls so far
    path: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    via_proxy: bool = False


@dataclass
class Say:
    text: str


@dataclass
class Call:
    tool: str
    arguments: dict | str  # text, for a tool of the Responses API that takes no JSON


@dataclass
class Fail:
    status: int
    message: str
    headers: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)  # added to the API's error object


@dataclass
class HangUp:
    pass


class ModelServer(ThreadingHTTPServer):
    """Answers each request with `script(request)`: a Say, a Call, a Fail or a HangUp.

    It is its own proxy too, for any host, and speaks TLS to whoever begins with that once `tls` is set.
    """

    def __init__(self, listener, apis):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*listener.getsockname())
        self.apis = apis
        self.script = lambda request: Fail(400, "the test set no script")
        self.requests = []
        self.crashes = []
        self.tls = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        try:
            return self.script(request)
        except Exception:  # a dropped connection would only make the agent retry for minutes
            self.crashes.append(traceback.format_exc())
            return Fail(400, "the script crashed")

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), OSError):  # as when a client refuses the certificate
            super().handle_error(*arguments)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    in_tunnel = False

    def setup(self):
        if self.server.tls and self.request.recv(1, socket.MSG_PEEK) == b"\x16":
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.in_tunnel, self.close_connection = True, False
        self.setup()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        api = next((api for api in self.server.apis if api.PATH.search(urlsplit(self.path).path)), None)
        if api is None:
            self.send_error(404)
            return
        body = json.loads(body)
        request = api.read(body)
        request.path, request.body = self.path, json.dumps(body)
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        request.via_proxy = self.in_tunnel or self.path.startswith("http")
        request.model = request.model or self.path.rpartition("/")[2].partition(":")[0]
        reply = self.server.answer(request)
        if isinstance(reply, HangUp):
            return
        if isinstance(reply, Fail):
            error = api.error(reply)
            error["error"] |= reply.fields
            self._send(reply.status, "application/json", json.dumps(error), reply.headers)
        elif hasattr(api, "whole") and not body.get("stream"):
            self._send(200, "application/json", json.dumps(api.whole(request, reply)))
        else:
            self._send(200, "text/event-stream", "".join(api.stream(request, reply)))

    def _send(self, status, kind, text, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", kind)
        self.send_header("Connection", "close")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the test has killed the program
            self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
