"""Charging requests to budgets and writing them to the journal, in a thread beside the event loop."""

import asyncio
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

from boundary.words import count
from supervisor.errors import SuperviseError
from supervisor.gateway.accounts import Account, Books
from supervisor.journal.measurements import RequestRecord


class UsageWriter:
    """The thread that charges and records each ended request, in order. Every error becomes a warning."""

    def __init__(self, books: Books) -> None:
        self.books = books
        self._thread = ThreadPoolExecutor(1, "gateway-usage")
        self._charged: Future[None] | None = None
        self._recorded: Future[None] | None = None
        #: How many requests each thing went wrong with. Only the thread changes it.
        self._faults: Counter[str] = Counter()

    def enter(self, account: Account, request: RequestRecord, billable: bool) -> None:
        # Only the newest futures are kept, so neither job may leave an error in its own.
        self._charged = self._thread.submit(self._charge, account, request, billable)
        self._recorded = self._thread.submit(self._record, request)

    async def charged(self) -> None:
        """Waits until the budgets know of every request that has ended."""
        if self._charged and not self._charged.done():
            await asyncio.shield(asyncio.wrap_future(self._charged))

    def wait_until_recorded(self) -> None:
        if recorded := self._recorded:
            recorded.result()

    def close(self) -> None:
        self._thread.shutdown()

    def warnings(self) -> list[str]:
        """What went wrong, for the user. Call after `close`."""
        return [f"{count(times, 'model request')} {fault}" for fault, times in self._faults.items()]

    def _charge(self, account: Account, request: RequestRecord, billable: bool) -> None:
        try:
            self.books.charge(account, request, billable)
        except Exception as error:
            self._faults[f"could not be charged, so the totals are too low ({_describe(error)})"] += 1
            self.books.write_off(account, _describe(error))

    def _record(self, request: RequestRecord) -> None:
        try:
            self.books.record(request)
        except Exception as error:  # the budgets and the attempt's totals have it all the same
            self._faults[f"could not be written to the journal ({_describe(error)})"] += 1


def _describe(error: Exception) -> str:
    return error.message if isinstance(error, SuperviseError) else f"{type(error).__name__}: {error}"
