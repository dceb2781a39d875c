"""A scripted provider on loopback for all three APIs, and a client that children can run.

    with Provider(error(429), cut()) as provider:   # then `answer()` for ever, or `then=`
        environment.update(provider.variables)

A step is a function of the request in hand. `python provider.py N` (see CLIENT) makes N streamed
requests to ANTHROPIC_BASE_URL, and exits 1 at the first that fails.
"""

import http.client
import json
import os
import shlex
import sys
import threading
from urllib.parse import urlsplit

CLIENT = shlex.join([sys.executable, "-S", __file__])
MODEL = "claude-sonnet-4-5"
#: Of each answer: 100 fresh, 20 read from the cache, 30 of output.
TOKENS = 150


def event(message):
    return b"data: " + (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n\n"


def messages(path, body):
    """The events of a streamed answer, and the same as one document."""
    model = body.get("model")
    if "enerateContent" in path:
        usage = {"promptTokenCount": 120, "cachedContentTokenCount": 20, "candidatesTokenCount": 25}
        last = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage | {"thoughtsTokenCount": 5}}
        return [{"candidates": [{"content": {"parts": [{"text": "hello"}]}}]}, last], last
    if "/responses" in path:
        usage = {"input_tokens": 120, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 30}
        whole = {"model": model, "error": None, "usage": usage}
        return [{"type": "response.created"}, {"type": "response.completed", "response": whole}], whole
    if "/completions" in path:
        usage = {
            "prompt_tokens": 120,
            "prompt_tokens_details": {"cached_tokens": 20},
            "completion_tokens": 30,
        }
        chunks = [{"choices": [{"delta": {"content": "hello"}}]}, {"choices": [{"finish_reason": "stop"}]}]
        if body.get("stream_options", {}).get("include_usage"):
            chunks = [*(chunk | {"usage": None} for chunk in chunks), {"choices": [], "usage": usage}]
        return [*chunks, b"[DONE]"], {"model": model, "usage": usage}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 0}
    return [
        {"type": "message_start", "message": {"model": model, "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_delta", "delta": {"text": "hello"}},
        {"type": "message_delta", "usage": {"output_tokens": 30}},
        {"type": "message_stop"},
    ], {"type": "message", "model": model, "usage": usage | {"output_tokens": 30}}


def answer(between=lambda: None):
    """A good answer. `between` is called after the first event, or before a whole document."""

    def step(request):
        events, whole = messages(request.path, request.json)
        if not (request.json.get("stream") or ":stream" in request.path):
            between()
            return request.reply(200, whole)
        request.begin()
        request.chunk(event(events[0]))
        between()
        return request.chunk(b"".join(map(event, events[1:])), last=True)

    return step


def error(status, kind="api_error", message="it went wrong", headers=None, **fields):
    body = {"type": "error", "error": {"type": kind, "message": message, **fields}}
    return lambda request: request.reply(status, body, headers)


def stream(*events):
    def step(request):
        request.begin()
        request.chunk(b"".join(map(event, events)), last=True)

    return step


def cut(wait=lambda: threading.Event().wait(0.1)):
    """Hangs up after the first event."""

    def step(request):
        request.begin()
        request.chunk(event(messages(request.path, request.json)[0][0]))
        wait()
        request.close_connection = True

    return step


def reset(request):
    request.close_connection = True


class Provider:
    def __init__(self, *script, then=None, tls=None):
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

        self.script, self.then, self.requests = list(script), then or answer(), []
        provider, lock = self, threading.Lock()

        class Request(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                self.json = json.loads(self.body) if self.body.startswith(b"{") else {}
                with lock:
                    provider.requests.append((self.path, self.headers, self.body))
                    step = provider.script.pop(0) if provider.script else provider.then
                step(self)

            do_GET = do_POST = do_CONNECT = serve

            def reply(self, status, body, headers=None):
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.head(status, {"content-type": "application/json", "content-length": len(body)}, headers)
                self.wfile.write(body)

            def begin(self):
                self.head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})

            def head(self, status, headers, more=None):
                self.send_response(status)
                for name, value in (headers | (more or {})).items():
                    self.send_header(name, str(value))
                self.end_headers()

            def chunk(self, data, last=False):
                self.wfile.write(b"%x\r\n%s\r\n%s" % (len(data), data, b"0\r\n\r\n" * last))

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *arguments):
                if not isinstance(sys.exception(), OSError):
                    super().handle_error(*arguments)

        self.server = Server(("127.0.0.1", 0), Request)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.variables = {
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "GOOGLE_GEMINI_BASE_URL": self.url,
        }
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


def send(url, body=None, headers=None, method="POST"):
    """Sends a request, by default a streamed one. Returns the connection."""
    host = urlsplit(url).netloc
    body = {"model": MODEL, "stream": True} if body is None else body
    connection = http.client.HTTPConnection(host, timeout=60)
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request(method, url.partition(host)[2], data, {"x-api-key": "dummy"} | (headers or {}))
    return connection


def ask(url, body=None, headers=None, method="POST"):
    """The response, with its whole body as `.data`."""
    connection = send(url, body, headers, method)
    try:
        response = connection.getresponse()
        response.data = response.read()
        return response
    finally:
        connection.close()


if __name__ == "__main__":
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 1):
        got = ask(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages")
        if b"message_stop" not in got.data:
            sys.exit(f"{got.status} {got.data.decode()}")
