"""One try at the provider, passed on to the child as it comes."""

import asyncio
from collections.abc import Mapping

import aiohttp
from aiohttp import web

from supervisor.gateway import failures
from supervisor.gateway.apis.protocol import ModelAnswer, dig
from supervisor.gateway.failures import RequestFailure
from supervisor.gateway.inbound import Inbound, refusal
from supervisor.gateway.link import Link, end_to_end, redirect_of
from supervisor.gateway.pacing import LONGEST_WAIT, Ticket
from supervisor.gateway.readers import Events, JsonReply, parse

#: How long the head of a reply is kept back in case its first event is an error.
PEEK_SECONDS = 15.0
_LONGEST_ERROR = 2**20


class Abandoned(Exception):
    """The child has hung up."""


class Relay:
    def __init__(
        self, link: Link, inbound: Inbound, ticket: Ticket | None, meters: bool, peeks: bool
    ) -> None:
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.received = 0
        self.answer = ModelAnswer()
        self.failure: RequestFailure | None = None
        #: Whether the child has had any of it, after which there is no other try.
        self.begun = False
        #: The upstream refused our own request for usage, which the child must not pay for.
        self.refused_metering = False
        self._link = link
        self._inbound = inbound
        self.ticket = self._unanswered = ticket
        self._host = link.upstream.host
        self._metered = inbound.call.metered_body if inbound.call and meters else None
        self._peeks = peeks
        #: Whether the child was sent on to another host.
        self.redirected = False
        self._stream = web.StreamResponse()

    async def run(self) -> web.StreamResponse:
        """Makes the try, and returns the response, which is already sent if `begun`."""
        inbound, request = self._inbound, self._inbound.request
        try:
            body = self._metered or inbound.body
            sending = self._link.send(request.method, inbound.url, request.headers, body, inbound.network)
            async with await sending as reply:
                self.status = reply.status
                self.headers = {name.lower(): value for name, value in reply.headers.items()}
                if reply.status >= 400:
                    return await self._take_error(reply)
                if elsewhere := redirect_of(reply):  # whether its key goes there is for the child to say
                    self.redirected = True
                    return web.Response(status=reply.status, headers={"Location": str(elsewhere)})
                if (unsent := await self._pass_on(reply)) is not None:
                    return unsent
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            self.failure = self._inner_failure() or failures.of_connection(self._host, error)
            if self.begun and request.transport:
                request.transport.close()
        finally:
            self._tell_pacer()
        if self.failure and not self.begun:
            return refusal(502, self.failure.reason, final=False)
        return self._stream

    async def _take_error(self, reply: aiohttp.ClientResponse) -> web.Response:
        body = b""
        while len(body) < _LONGEST_ERROR and (chunk := await reply.content.readany()):
            body += chunk
        self.received = len(body)
        found = parse(body)
        found = found[0] if isinstance(found, list) and found else found
        self.failure = self._classify(dig(found, "error") or found)
        if self._metered and reply.status in (400, 422):
            self.refused_metering = b"stream_options" in body or b"include_usage" in body
        return web.Response(
            status=reply.status, headers=end_to_end(reply.headers, "content-encoding"), body=body
        )

    async def _pass_on(self, reply: aiohttp.ClientResponse) -> web.Response | None:
        """Streams the reply to the child. Returns a response only if it failed before any was sent."""
        call, api = self._inbound.call, self._link.api
        events = call and reply.content_type == "text/event-stream"
        reader = Events(api, bool(self._metered)) if events else JsonReply(api if call else None)
        self.answer = reader.answer
        headers = end_to_end(reply.headers, "content-encoding")
        kept: list[bytes] = []
        ended = False

        async def more() -> bytes:
            nonlocal ended
            chunk = await reply.content.readany()
            self.received += len(chunk)
            ended = not chunk or reply.content.at_eof()
            return reader.feed(chunk) + (reader.end() if ended else b"")

        if self._peeks and call and (events or not call.streams):
            try:
                async with asyncio.timeout(PEEK_SECONDS):
                    while not (reader.opened or ended):
                        kept.append(await more())
            except TimeoutError:
                pass
            if reader.failed_at_once:
                self.failure = self._inner_failure()
                return web.Response(status=reply.status, headers=headers, body=b"".join(kept))
            if ended and not (reader.opened or self.answer.complete or self._inbound.is_self_reliant):
                raise aiohttp.ClientPayloadError
        self._stream = web.StreamResponse(status=reply.status, headers=headers)
        if not events and "content-encoding" not in self.headers:
            self._stream.content_length = reply.content_length
        self.begun = True
        self._tell_pacer()
        await self._write(b"".join(kept))
        while not ended:
            await self._write(await more())
        self.failure = self._inner_failure()
        if not self.failure and not self.answer.complete:
            if not self._inbound.is_self_reliant:  # such a one may know it for whole, and else asks again
                raise aiohttp.ClientPayloadError
            self.failure = failures.cut(self._host)
        return None

    async def _write(self, data: bytes) -> None:
        try:
            await self._stream.prepare(self._inbound.request)
            if data:
                await self._stream.write(data)
        except ConnectionError as error:
            raise Abandoned from error

    def note_inner_failure(self) -> None:
        """Takes an error event in the stream for the try's failure, as a child may hang up on seeing one."""
        self.failure = self.failure or self._inner_failure()

    def _inner_failure(self) -> RequestFailure | None:
        return None if self.answer.error is None else self._classify(self.answer.error)

    def _classify(self, error: object) -> RequestFailure:
        assert self.status is not None
        scrubber = self._inbound.scrubber
        return failures.of_reply(self._link.api, self._host, self.status, self.headers, error, scrubber)

    def _tell_pacer(self) -> None:
        ticket, self._unanswered = self._unanswered, None
        if ticket and self.is_limited:
            ticket.answered(429, self.headers, self.failure and self.failure.retry_after)
        elif ticket:
            ticket.answered(None if self.failure else self.status, self.headers)

    @property
    def is_limited(self) -> bool:
        """Whether it was refused in a way that pacing may cure, within a wait that the gateway can keep."""
        failure = self.failure
        if not failure or failure.kind != "limited" or not self._peeks:
            return False
        is_the_agents_matter = failure.status == 529 and self._inbound.is_self_reliant
        return not is_the_agents_matter and (failure.retry_after or 0) <= LONGEST_WAIT
