"""A child's request, read once and sent as often as needed."""

import contextlib
import zlib
from urllib.parse import unquote

from aiohttp import web

from supervisor.gateway.apis.protocol import Call
from supervisor.gateway.failures import Scrubber
from supervisor.gateway.link import Link
from supervisor.gateway.network import Network

LARGEST = 256 * 2**20
_CREDENTIALS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
#: The agents that ride out a server's errors, or change to another model, by how they name themselves.
_SELF_RELIANT = ("claude-cli/", "codex_", "geminicli", "opencode/")


class Inbound:
    def __init__(self, request: web.BaseRequest, link: Link, url: str, body: bytes, network: Network) -> None:
        self.request = request
        self.url = url
        self.body = body
        self.network = network
        self.is_self_reliant = request.headers.get("user-agent", "").lower().startswith(_SELF_RELIANT)
        given = [*(request.headers.get(name, "") for name in _CREDENTIALS), request.query.get("key", "")]
        self.credentials = [value.split()[-1] for value in given if value.split()]
        plain = body
        if encoded := "content-encoding" in request.headers:
            with contextlib.suppress(zlib.error):
                plain = zlib.decompressobj(wbits=47).decompress(body, LARGEST)  # gzip or deflate
        #: Roughly, in tokens.
        self.size = len(plain) // 4
        self.call: Call | None = None
        if request.method == "POST":
            self.call = link.api.call(unquote(url.partition("?")[0]).rstrip("/"), plain)
        self.scrubber = Scrubber(self.credentials, plain, self.call.model if self.call else None)
        if self.call and self.call.metered_body and encoded:
            self.call = self.call._replace(
                metered_body=zlib.compress(self.call.metered_body, 1, _wbits(body))
            )


def _wbits(compressed: bytes) -> int:
    return 31 if compressed.startswith(b"\x1f\x8b") else 15


def refusal(status: int, reason: str, final: bool = True) -> web.Response:
    """An error of our own, in a shape that clients of all three APIs can show."""
    error = {"type": "gateway_error", "code": status, "message": f"supervise: {reason}"}
    headers = {"x-should-retry": "false"} if final else {}
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)
