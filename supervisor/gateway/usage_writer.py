"""Pricing and the journal are slow, so a thread does them, in order, beside the event loop."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

from supervisor.gateway.accounts import Account, Books
from supervisor.journal.records import RequestRecord


class UsageWriter:
    def __init__(self, books: Books) -> None:
        self.books = books
        self._thread = ThreadPoolExecutor(1, "gateway-usage")
        self._charged: Future[None] | None = None
        self._filed: Future[None] | None = None

    def enter(self, account: Account, request: RequestRecord, billable: bool) -> None:
        self._charged = self._thread.submit(self.books.charge, account, request, billable)
        self._filed = self._thread.submit(self.books.file, request)

    async def charged(self) -> None:
        """Waits until the budgets know of every request that has ended."""
        if self._charged and not self._charged.done():
            await asyncio.shield(asyncio.wrap_future(self._charged))

    def wait_until_filed(self) -> None:
        if filed := self._filed:
            filed.result()

    def close(self) -> None:
        self._thread.shutdown()
