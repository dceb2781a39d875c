"""The life of one request: holding it, trying it, and deciding what follows a failure.

An error is kept from the child only while there is reason to think that another try will cure it.
Otherwise the child gets it as the provider sent it, and does what it would do without the gateway.

The provider's `x-should-retry` overrides its status. A request is retried only until the first byte has
reached the agent, so a reply's head waits for its first event, for 15 seconds at most. Agents drop a silent
request after five minutes, so none is held for more than four.
"""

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
from supervisor.gateway.pacing import LONGEST_WAIT, Pacer, Request, Ticket
from supervisor.gateway.relay import Abandoned, Relay
from supervisor.gateway.setbacks import Setback
from supervisor.gateway.subscription import window_with
from supervisor.gateway.usage_writer import UsageWriter
from supervisor.journal.causes import LONGEST_STAY
from supervisor.journal.measurements import RequestRecord

#: Agents drop a request that has had no answer for five minutes.
HOLD_SECONDS = 240.0
#: A server's errors get this many tries, with about two seconds of pauses; fewer if they are slow in coming.
#: At 15% random errors, one request in four million fails this often in a row.
MOST_FAULTS, FIRST_PAUSE, _FAULT_SECONDS = 8, 0.02, 10.0
#: How long a child that has met a cap has to change to another model, before it is stopped.
GRACE_SECONDS = 10.0
#: A child that hangs up after this long without an answer has timed out, not changed its mind.
PATIENCE_SECONDS = 30.0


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
        self._model = call.model if call else None
        # Other requests, such as one that starts a batch, may not be safe to repeat.
        self._pacer = link.pacer(inbound.credentials, call.model) if paces and call else None
        self._request = Request(account, inbound.size)
        self._began = time.monotonic()
        #: Whether the request may be held, and an error kept from the child.
        self._steps_in = bool(call and not call.may_step_down and not account.setbacks.is_failing(call.model))
        self._waited = 0.0
        self._faults, self._first_fault = 0, 0.0

    async def run(self) -> web.StreamResponse:
        account, pacer, pause = self._account, self._pacer, 0.0
        meters, refused_metering = self._link.gives_usage, False
        while True:
            await self._check_budget()
            ticket = await self._hold(pacer, pause) if pacer and not account.halt else None
            relay = Relay(self._link, self._inbound, ticket, meters, peeks=bool(ticket and self._steps_in))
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
            if not relay.failure or relay.begun:
                # Only now is the option known to be the cause: an error may merely echo the whole body.
                if refused_metering:
                    self._link.gives_usage = False
                return response
            if relay.refused_metering:
                meters, refused_metering = False, True
            elif (again := self._pause_before_retry(relay, relay.failure)) is not None:
                pause = again
            else:
                self._hand_over(relay, relay.failure)
                return response

    def _pause_before_retry(self, relay: Relay, failure: RequestFailure) -> float | None:
        """None if the child is to get the error."""
        pacer, wait, now = self._pacer, failure.retry_after or 0.0, time.monotonic()
        if not pacer or not self._steps_in or now + wait > self._began + HOLD_SECONDS or wait > LONGEST_WAIT:
            return None
        if relay.is_limited:
            return None if pacer.is_in_vain(self._request) else 0.0  # the wait is the pacer's
        if failure.kind != "transient" or self._inbound.is_self_reliant or pacer.is_down:
            return None
        self._faults, self._first_fault = self._faults + 1, self._first_fault or now
        if self._faults >= MOST_FAULTS or now - self._first_fault > _FAULT_SECONDS:
            return None
        return max(FIRST_PAUSE * 2 ** (self._faults - 1) * random.uniform(0.6, 1), wait)

    def _hand_over(self, relay: Relay, failure: RequestFailure) -> None:
        account, pacer = self._account, self._pacer
        if failure.kind == "unreachable":
            account.stop(Halt("unreachable", failure.reason))
        if not pacer:
            return
        has_asked_again = account.setbacks.latest and account.setbacks.latest.is_declared
        since, wait = account.setbacks.failed(self._model), failure.retry_after
        # A request that fails while others are answered is itself at fault, whatever wait it is told.
        failing_for = max(time.time() - since, time.monotonic() - self._began)
        is_general = time.monotonic() - pacer.answered_at >= failing_for
        is_servers = failure.kind == "transient" or failure.status == 529
        if wait and wait > LONGEST_WAIT:
            reason = f"{failure.reason}, and asked to wait {format_duration(wait)}"
            account.setbacks.latest = Setback(reason, time.time() + wait, True, since)
        elif failure.kind == "capped":
            account.setbacks.latest = Setback(failure.reason, None, True, since)
        elif is_general and (is_servers or (wait and failure.kind == "limited")):
            pacer.is_down |= is_servers
            account.setbacks.latest = Setback(failure.reason, None, False, since)
        is_stuck = (failure.kind == "capped" and has_asked_again) or (wait or 0) > LONGEST_STAY
        if is_stuck and not account.setbacks.is_side_matter(self._inbound.size):
            asyncio.get_running_loop().call_later(GRACE_SECONDS, self._stop_if_stuck)

    def _stop_if_stuck(self) -> None:
        """A child may sleep for the hours that it was told, or retry a cap for minutes."""
        account = self._account
        setback = account.setbacks.latest
        is_asking = account.upstream.running or account.held.running
        if setback and setback.is_declared and not is_asking:
            account.stop(Halt("parked", setback.reason))

    async def _check_budget(self) -> None:
        if self._inbound.call:
            self._account.used = True
            if self._account.budgeted:
                await self._usage_writer.charged()
                self._account.enforce()

    async def _hold(self, pacer: Pacer, pause: float) -> Ticket:
        """Waits for this request's turn. If that does not come in time, it goes all the same."""
        if self._steps_in:
            with contextlib.suppress(TimeoutError), self._counted_as_held():
                async with asyncio.timeout(self._began + HOLD_SECONDS - time.monotonic()):
                    if pause:
                        await asyncio.sleep(pause)
                    return await pacer.acquire(self._request, self._faults > 0)
        self._steps_in = False
        return pacer.admit(self._request)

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
            self._usage_writer.books.rate_limited += not relay.ticket or relay.ticket.met_limit
        if call and (failure or not abandoned):
            traffic.failure = failure.reason if failure else None
            traffic.hopeless = failure is not None and failure.kind in ("hopeless", "capped")
        if self._pacer and relay.begun:
            self._pacer.is_down, self._pacer.answered_at = (
                False,
                max(self._pacer.answered_at, time.monotonic() - duration),
            )
            account.setbacks.answered(self._model, self._inbound.size)
        if relay.begun and (window := window_with("allowed_warning", relay.headers)):
            self._usage_writer.books.nearly_used = f"{window} is nearly used up"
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
            error=failure.reason if failure else "the agent hung up" if abandoned else None,
        )
        self._waited = 0.0
        self._usage_writer.enter(
            account, record, billable=call is not None and (relay.begun or relay.redirected)
        )
