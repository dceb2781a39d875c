"""The connection to one upstream, and all that its requests share."""

import asyncio
import base64
import hashlib
import io
import ssl
from collections.abc import Sequence

import aiohttp
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from supervisor.gateway.apis import APIS
from supervisor.gateway.network import Network
from supervisor.gateway.pacing import Pacer
from supervisor.gateway.upstreams import Upstream

_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
    | {"proxy-authenticate", "proxy-authorization", "proxy-connection", "content-length", "http2-settings"}
)
_MOST_REDIRECTS = 5


def end_to_end(headers: MultiMapping[str], *also_dropped: str) -> CIMultiDict[str]:
    named = headers.get("connection", "").lower().replace(",", " ").split()
    dropped = _HOP_BY_HOP.union(named, also_dropped)
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


class Link:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream
        self.api = APIS[upstream.api]
        #: Cleared once the upstream has refused `stream_options`, as some compatible servers do.
        self.gives_usage = True
        self._pacers: dict[tuple[bytes, str | None], Pacer] = {}
        self._trust: dict[Network, asyncio.Future[ssl.SSLContext]] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # How long an answer may take is for the child to say.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
            trust_env=False,  # it would add logins from .netrc
            max_field_size=2**16,
        )

    def pacer(self, credentials: Sequence[str], model: str | None) -> Pacer:
        key = hashlib.sha256(repr(credentials).encode()).digest(), model
        if key not in self._pacers:
            self._pacers[key] = Pacer()
        return self._pacers[key]

    async def send(
        self, method: str, url: str, given: MultiMapping[str], body: bytes, network: Network
    ) -> aiohttp.ClientResponse:
        """Follows a redirect within the upstream's host, where the child would have sent its key too."""
        headers = end_to_end(given, "accept-encoding")
        # Usage must be readable, and a compressor on the way may buffer a stream.
        headers["Accept-Encoding"] = "identity"
        if login := self.upstream.login:
            headers.setdefault("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        proxy = network.proxy_for(self.upstream.scheme, self.upstream.host)
        if proxy and not proxy.startswith(("http://", "https://")):
            raise aiohttp.InvalidURL("proxy")
        trust: ssl.SSLContext | bool = True
        if self.upstream.scheme == "https" or (proxy or "").startswith("https"):
            if network not in self._trust:
                self._trust[network] = asyncio.ensure_future(asyncio.to_thread(network.trust))
            trust = await asyncio.shield(self._trust[network])
        target, redirects = URL(url, encoded=True), 0
        while True:
            reply = await self._session.request(
                method,
                target,
                headers=headers,
                data=io.BytesIO(body) if len(body) > 2**20 else body or None,  # a large one goes in pieces
                allow_redirects=False,
                proxy=proxy,
                ssl=trust,
            )
            moved = redirect_of(reply) if reply.status in (307, 308) and redirects < _MOST_REDIRECTS else None
            if not moved or moved.origin() != target.origin():
                return reply
            reply.release()
            target, redirects = moved, redirects + 1

    async def close(self) -> None:
        await self._session.close()


def redirect_of(reply: aiohttp.ClientResponse) -> URL | None:
    try:
        found = reply.url.join(URL(reply.headers["location"]))
    except (KeyError, ValueError):
        return None
    return found if 300 <= reply.status < 400 and found.absolute else None
