"""What each child and the whole run have used, and when that must stop them."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import msgspec

from supervisor.config.spec import BudgetSpec
from supervisor.gateway import prices
from supervisor.journal.measurements import RequestRecord, TrafficRecord


class Halt(NamedTuple):
    kind: Literal["budget", "parked"]
    reason: str


class Stopwatch:
    """Wall time during which at least one of several things is going on."""

    def __init__(self) -> None:
        self.running = 0
        self._lock = threading.Lock()
        self._since = self._total = 0.0

    def start(self) -> None:
        with self._lock:
            if not self.running:
                self._since = time.monotonic()
            self.running += 1

    def stop(self) -> None:
        with self._lock:
            self.running -= 1
            if not self.running:
                self._total += time.monotonic() - self._since

    def seconds(self) -> float:
        with self._lock:
            return self._total + (time.monotonic() - self._since if self.running else 0.0)


class Budget:
    """What a task, a map or the run has spent, and the most that it may."""

    def __init__(self, holder: str, limit: BudgetSpec | None, spent: Sequence[TrafficRecord]) -> None:
        self.holder = holder
        self.limit = limit or BudgetSpec()
        self.tokens = sum(traffic.tokens or 0 for traffic in spent)
        self.usd = sum(traffic.cost_usd or 0.0 for traffic in spent)
        #: The error that kept a request from being charged. From then on, what was spent is unknown.
        self.fault: str | None = None

    @property
    def exhausted(self) -> str | None:
        """Why this budget allows no more, once that is so."""
        usd, tokens = self.limit.usd, self.limit.tokens
        if self.fault and (usd, tokens) != (None, None):
            return f"the {self.holder}'s budget cannot be kept: a request could not be charged ({self.fault})"
        if tokens is not None and self.tokens >= tokens:
            return f"the {self.holder} spent its budget of {tokens:,} tokens"
        if usd is not None and self.usd >= usd:
            amount = f"{usd:.2f}".removesuffix(".00") if round(usd, 2) == usd else f"{usd:f}".rstrip("0")
            return f"the {self.holder} spent its budget of ${amount} (estimated)"
        return None


class Account:
    """One attempt's traffic."""

    def __init__(
        self, task: str, attempt: int, budgets: Sequence[Budget], on_halt: Callable[[], None]
    ) -> None:
        self.task = task
        self.attempt = attempt
        self.budgets = budgets
        self.counts_tokens = any(budget.limit.tokens is not None for budget in budgets)
        self.counts_dollars = any(budget.limit.usd is not None for budget in budgets)
        self.traffic = TrafficRecord()
        self.held = Stopwatch()
        self.upstream = Stopwatch()
        self.halt: Halt | None = None
        self.used = False
        self.closed = False
        self._on_halt = on_halt
        self._lock = threading.Lock()

    @property
    def budgeted(self) -> bool:
        return self.counts_tokens or self.counts_dollars

    def stop(self, halt: Halt) -> None:
        with self._lock:
            if self.halt or self.closed:
                return
            self.halt = halt
        self._on_halt()

    def enforce(self) -> None:
        for budget in self.budgets:
            if reason := budget.exhausted:
                self.stop(Halt("budget", reason))

    def total(self) -> TrafficRecord:
        return msgspec.structs.replace(
            self.traffic, request_seconds=self.upstream.seconds(), held_seconds=self.held.seconds()
        )


class Books:
    """The open accounts, by their lanes' secrets. One thread charges them, since pricing is slow."""

    def __init__(self, budget: Budget, record: Callable[[RequestRecord], None]) -> None:
        self.budget = budget
        self.accounts: dict[str, Account] = {}
        self.rate_limited = 0
        self.record = record

    def charge(self, account: Account, request: RequestRecord, billable: bool) -> None:
        """Adds a request's tokens and cost to its account and budgets, and halts whoever is over one.

        `billable`: a model began to answer, so there should be usage.
        """
        traffic = account.traffic
        counts = (
            request.input_tokens,
            request.cache_read_tokens,
            request.cache_write_tokens,
            request.output_tokens,
        )
        if all(count is None for count in counts):
            traffic.unmetered += billable
            if billable and account.budgeted and not request.error:
                reason = "the provider reports no usage, so the budget cannot be kept; use a timeout instead"
                account.stop(Halt("budget", reason))
            return
        request.cost_usd = prices.estimate(request)  # first, so that if it fails nothing is half counted
        tokens = sum(filter(None, counts))
        traffic.tokens = (traffic.tokens or 0) + tokens
        if request.cost_usd is not None:
            traffic.cost_usd = (traffic.cost_usd or 0.0) + request.cost_usd
        else:
            traffic.unpriced += 1
            if account.counts_dollars and not account.counts_tokens:
                reason = f"{request.model or 'the model'} has no known price; use a token budget, not dollars"
                account.stop(Halt("budget", reason))
        for budget in account.budgets:
            budget.tokens += tokens
            budget.usd += request.cost_usd or 0.0
        self._enforce()

    def write_off(self, account: Account, fault: str) -> None:
        """Notes a request that could not be charged: its usage is unknown, and its budgets allow no more."""
        account.traffic.unmetered += 1
        for budget in account.budgets:
            budget.fault = fault
        account.enforce()
        self._enforce()

    def _enforce(self) -> None:
        # A child that has asked nothing of a model is left to finish.
        for other in list(self.accounts.values()):
            if other.used:
                other.enforce()
