"""The connection to one upstream, and all that its requests share."""

import asyncio
import base64
import contextlib
import hashlib
import io
import ssl
from collections.abc import Mapping, Sequence

import aiohttp
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from supervisor.gateway.apis import APIS
from supervisor.gateway.breaker import Breaker
from supervisor.gateway.pacing import Pacer
from supervisor.gateway.upstreams import Upstream

_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
    | {"proxy-authenticate", "proxy-authorization", "proxy-connection", "content-length", "http2-settings"}
)
# Each agent reads some of these; the gateway stands in for them all.
_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def end_to_end(headers: MultiMapping[str], *also_dropped: str) -> CIMultiDict[str]:
    named = headers.get("connection", "").lower().replace(",", " ").split()
    dropped = _HOP_BY_HOP.union(named, also_dropped)
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


class Link:
    def __init__(self, upstream: Upstream, environ: Mapping[str, str]) -> None:
        self.upstream = upstream
        self.api = APIS[upstream.api]
        self.breaker = Breaker()
        self.proxy = upstream.proxy(environ)
        #: Cleared once the upstream has refused `stream_options`, as some compatible servers do.
        self.gives_usage = True
        self._environ = environ
        self._pacers: dict[tuple[bytes, str | None], Pacer] = {}
        self._trust: asyncio.Future[ssl.SSLContext] | None = None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # How long an answer may take is for the child to say.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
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
        self, method: str, url: str, given: MultiMapping[str], body: bytes
    ) -> aiohttp.ClientResponse:
        headers = end_to_end(given, "accept-encoding")
        # Usage must be readable, and a compressor on the way may buffer a stream.
        headers["Accept-Encoding"] = "identity"
        if login := self.upstream.login:
            headers.setdefault("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        if self.proxy and not self.proxy.startswith(("http://", "https://")):
            raise aiohttp.InvalidURL("proxy")
        trust: ssl.SSLContext | bool = True
        if self.upstream.scheme == "https":
            self._trust = self._trust or asyncio.ensure_future(asyncio.to_thread(self._load_trust))
            trust = await asyncio.shield(self._trust)
        return await self._session.request(
            method,
            URL(url, encoded=True),
            headers=headers,
            data=io.BytesIO(body) if len(body) > 2**20 else body or None,  # a large one goes in pieces
            allow_redirects=False,
            proxy=self.proxy,
            ssl=trust,
        )

    async def close(self) -> None:
        await self._session.close()

    def _load_trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        places = [(self._environ.get(name), None) for name in _CERTIFICATE_FILES]
        for file, folder in [*places, (None, self._environ.get("SSL_CERT_DIR"))]:
            if file or folder:
                # One that cannot be read adds no trust, which shows as a refused certificate.
                with contextlib.suppress(OSError):
                    context.load_verify_locations(file, folder)
        return context
