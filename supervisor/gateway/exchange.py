"""The life of one request: holding it, trying it, and deciding what follows a failure."""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator

from aiohttp import web

from supervisor.config.units import format_duration
from supervisor.gateway.accounts import Account, Halt
from supervisor.gateway.failures import RequestFailure
from supervisor.gateway.inbound import Inbound, refusal
from supervisor.gateway.link import Link
from supervisor.gateway.pacing import Pacer, Ticket
from supervisor.gateway.relay import Abandoned, Relay
from supervisor.gateway.usage_writer import UsageWriter
from supervisor.journal.measurements import RequestRecord

#: Agents drop a request that has had no answer for five minutes.
HOLD_SECONDS = 240.0
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
#: A request that fails this often while others succeed is itself at fault.
MOST_FAILURES = 12
#: A child that hangs up after this long without an answer has timed out, not changed its mind.
PATIENCE_SECONDS = 30.0
_WATCH_SECONDS = 0.25


class Exchange:
    """One request of a child's, through all its tries."""

    def __init__(
        self, link: Link, inbound: Inbound, account: Account, usage_writer: UsageWriter, paces: bool
    ) -> None:
        self._link = link
        self._inbound = inbound
        self._account = account
        self._usage_writer = usage_writer
        self._host = link.upstream.host
        call = inbound.call
        # Other requests, such as one that starts a batch, may not be safe to repeat.
        self._pacer = link.pacer(inbound.credentials, call.model) if paces and call else None
        self._deadline = time.monotonic() + HOLD_SECONDS
        self._waited = 0.0
        self._failure: RequestFailure | None = None

    async def run(self) -> web.StreamResponse:
        try:
            return await self._run()
        finally:
            self._link.breaker.forget(self)

    async def _run(self) -> web.StreamResponse:
        account, faults, pause = self._account, 0, 0.0
        meters, refused_metering = self._link.gives_usage, False
        while True:
            await self._check_budget()
            ticket = await self._hold(self._pacer, pause) if self._pacer and not account.halt else None
            relay = Relay(self._link, self._inbound, ticket, meters)
            try:
                if ticket and self._waited:
                    await self._check_budget()
                if halt := account.halt:
                    return refusal(402 if halt.kind == "budget" else 503, halt.reason)
                response = await self._try(relay)
            finally:
                if ticket:
                    # Providers leave what the cache gave out of their limits.
                    fresh, _, written, output = usage = relay.answer.usage
                    ticket.finished(sum(filter(None, (fresh, written, output))) if any(usage) else None)
            failure = self._failure = relay.failure
            if not failure or relay.begun:
                # Only now is the option known to be the cause: an error may merely echo the whole body.
                if refused_metering:
                    self._link.gives_usage = False
                return response
            if relay.refused_metering:
                meters, refused_metering = False, True
                continue
            if failure.kind in ("limited", "transient"):
                if not self._pacer:
                    return response
                # After a 429 the wait is the pacer's.
                pause = 0.0
                if failure.status != 429:
                    backoff = min(FIRST_PAUSE * 2 ** min(faults, 16), LONGEST_PAUSE)
                    pause = max(backoff * random.uniform(0.5, 1), failure.retry_after or 0.0)
                    faults += 1
                if (wait := failure.retry_after or 0.0) > self._time_left():
                    self._park(self._asked_to_wait(wait))
                elif failure.kind == "limited":
                    continue
                else:
                    self._link.breaker.failed(self, failure.reason)
                    if faults < MOST_FAILURES:
                        continue
            elif failure.kind == "capped" and self._pacer:
                self._park(failure.reason)
            response.headers["x-should-retry"] = "false"
            return response

    async def _check_budget(self) -> None:
        if self._inbound.call:
            self._account.used = True
            if self._account.budgeted:
                await self._usage_writer.charged()
                self._account.enforce()

    async def _hold(self, pacer: Pacer, pause: float) -> Ticket | None:
        """Waits for this request's turn. None if the child was halted instead."""
        if self._must_stop(pacer):
            return None
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def watch() -> None:
            nonlocal timer
            if self._must_stop(pacer):
                limit.reschedule(0)
            else:
                timer = loop.call_later(_WATCH_SECONDS, watch)

        timer = loop.call_later(_WATCH_SECONDS, watch)
        try:
            with self._counted_as_held():
                async with asyncio.timeout(None) as limit:
                    if pause:
                        await asyncio.sleep(pause)
                    return await pacer.acquire(self._account, self._inbound.size, self._failure is not None)
        except TimeoutError:
            return None
        finally:
            timer.cancel()

    @contextlib.contextmanager
    def _counted_as_held(self) -> Iterator[None]:
        """Counts the block's time as held.

        Counts only if the block really waits, which is when the loop gets to run `begin`.
        """
        since: float | None = None

        def begin() -> None:
            nonlocal since
            since = time.monotonic()
            self._account.held.start()

        soon = asyncio.get_running_loop().call_soon(begin)
        try:
            yield
        finally:
            soon.cancel()
            if since is not None:
                self._account.held.stop()
                self._waited += time.monotonic() - since

    def _must_stop(self, pacer: Pacer) -> bool:
        if reason := self._link.breaker.open:
            self._park(reason)
        elif self._time_left() <= 0:
            cause = self._failure.reason if self._failure else f"the rate limit of {self._host} left no room"
            self._park(f"no answer after {format_duration(HOLD_SECONDS)} of waiting: {cause}")
        elif (wait := pacer.expected_wait()) > self._time_left():
            self._park(self._asked_to_wait(wait))
        return self._account.halt is not None

    def _asked_to_wait(self, seconds: float) -> str:
        return f"{self._host} asked to wait {format_duration(seconds)}"

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()

    def _park(self, reason: str) -> None:
        self._account.traffic.failure = self._account.traffic.failure or reason
        self._account.stop(Halt("parked", reason))

    async def _try(self, relay: Relay) -> web.StreamResponse:
        began, clock, abandoned = time.time(), time.monotonic(), False
        self._account.upstream.start()
        try:
            return await relay.run()
        except (Abandoned, asyncio.CancelledError):
            relay.note_inner_failure()
            # Some clients hang up as soon as they have the last event.
            abandoned = not relay.answer.complete
            if abandoned and not relay.begun and time.monotonic() - clock > PATIENCE_SECONDS:
                relay.failure = RequestFailure("transient", f"{self._host} did not answer in time")
            raise
        finally:
            self._account.upstream.stop()
            self._enter(relay, began, time.monotonic() - clock, abandoned)

    def _enter(self, relay: Relay, began: float, duration: float, abandoned: bool) -> None:
        account, inbound, failure = self._account, self._inbound, relay.failure
        call, traffic = inbound.call, account.traffic
        traffic.requests += 1
        if failure and failure.status in (429, 529):
            traffic.rate_limited += 1
            self._usage_writer.books.rate_limited += 1
        if call and (failure or not abandoned):
            traffic.failure = failure.reason if failure else None
            traffic.hopeless = failure is not None and failure.kind in ("hopeless", "capped")
        record = RequestRecord(
            account.task,
            account.attempt,
            began,
            self._waited,
            duration,
            relay.status,
            self._link.upstream.api,
            inbound.scrubber.name(relay.answer.model or call.model) if call else None,
            len(inbound.body),
            relay.received,
            *relay.answer.usage,
            error=failure.reason if failure else "the child hung up" if abandoned else None,
        )
        self._waited = 0.0
        self._usage_writer.enter(account, record, billable=call is not None and relay.begun)
