"""What each child and the whole run have used, and when that must stop them."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from supervisor.config.spec import BudgetSpec
from supervisor.gateway.network import Network
from supervisor.gateway.prices import STAND_IN_WORDS, Prices
from supervisor.gateway.setbacks import Setbacks
from supervisor.gateway.tally import tally
from supervisor.journal.measurements import ModelUsage, RequestRecord, TokenCounts, TrafficRecord


class Halt(NamedTuple):
    kind: Literal["budget", "parked", "unreachable"]
    reason: str
    #: It rests on an assumed price, which the agents may yet correct.
    is_provisional: bool = False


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
        self.tokens, self.usd, self.assumed_usd = 0, 0.0, 0.0
        #: What is assumed of the children at work. Their agents may yet say what it really cost.
        self.provisional: dict[object, float] = {}
        #: The error that kept a request from being charged. From then on, what was spent is unknown.
        self.fault: str | None = None
        for traffic in spent:
            self.add(traffic)
            self.assumed_usd += traffic.assumed_usd

    def add(self, traffic: TrafficRecord, times: int = 1) -> None:
        self.tokens += (traffic.tokens or 0) * times
        self.usd += (traffic.cost_usd or 0.0) * times

    @property
    def exhausted(self) -> str | None:
        """Why this budget allows no more, once that is so."""
        return self._why_spent(self.assumed_usd)

    @property
    def seems_exhausted(self) -> str | None:
        return self._why_spent(self.assumed_usd + sum(list(self.provisional.values())))

    def _why_spent(self, assumed: float) -> str | None:
        usd, tokens = self.limit.usd, self.limit.tokens
        if self.fault and (usd, tokens) != (None, None):
            return f"the {self.holder}'s budget cannot be kept: a request could not be charged ({self.fault})"
        if tokens is not None and self.tokens >= tokens:
            return f"the {self.holder} spent its budget of {tokens:,} tokens"
        if usd is None or self.usd + assumed < usd:
            return None
        amount = f"{usd:.2f}".removesuffix(".00") if round(usd, 2) == usd else f"{usd:f}".rstrip("0")
        if self.usd >= usd:
            return f"the {self.holder} spent its budget of ${amount} (estimated)"
        return (
            f"the {self.holder} may have spent its budget of ${amount}: a model with no known price was "
            f"counted at {STAND_IN_WORDS}; give its price under 'prices'"
        )


class Account:
    """One attempt's traffic."""

    def __init__(
        self,
        task: str,
        attempt: int,
        budgets: Sequence[Budget],
        on_halt: Callable[[], None],
        network: Network,
        tells_usage: bool,
    ) -> None:
        self.task = task
        self.attempt = attempt
        self.budgets = budgets
        self.network = network
        #: Whether its agent says what it uses, so that a budget can be kept without the gateway's figures.
        self.tells_usage = tells_usage
        self.counts_tokens = any(budget.limit.tokens is not None for budget in budgets)
        self.counts_dollars = any(budget.limit.usd is not None for budget in budgets)
        #: What the gateway saw, and what the agent has told.
        self.traffic = TrafficRecord(cost_from=())
        self.told: Mapping[str, ModelUsage] = {}
        #: All of those together, as its budgets have them.
        self.charged = TrafficRecord()
        self.setbacks = Setbacks()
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
            if reason := budget.seems_exhausted:
                self.stop(Halt("budget", reason, is_provisional=not budget.exhausted))


class Books:
    """The open accounts, by their lanes' secrets. Pricing is slow, so the event loop charges nothing."""

    def __init__(self, budget: Budget, prices: Prices, record: Callable[[RequestRecord], None]) -> None:
        self.budget = budget
        self.accounts: dict[str, Account] = {}
        self.rate_limited = 0
        #: A provider's warning that the login will soon be refused.
        self.nearly_used: str | None = None
        self.record = record
        self._prices = prices
        self._lock = threading.Lock()

    def charge(self, account: Account, request: RequestRecord, billable: bool) -> None:
        """Adds a request's tokens and cost to its account and budgets, and halts whoever is over one.

        `billable`: a model began to answer, so there should be usage.
        """
        traffic, tokens, model = account.traffic, request.tokens, request.model or ""
        if all(count is None for count in tokens):
            traffic.unmetered += billable
            if billable and account.budgeted and not account.tells_usage and not request.error:
                reason = "the provider reports no usage, so the budget cannot be kept; use a timeout instead"
                account.stop(Halt("budget", reason))
            return
        cost = self._prices.cost(model, tokens, request.api)  # first, so that if it fails nothing is counted
        with self._lock:
            traffic.tokens = (traffic.tokens or 0) + tokens.total
            if cost:
                request.cost_usd, request.cost_from = cost
                traffic.cost_usd = (traffic.cost_usd or 0.0) + cost.usd
                traffic.cost_from = tuple(sorted({*traffic.cost_from, cost.source}))
            else:
                traffic.unpriced += 1
                traffic.unpriced_tokens[model] = tokens.plus(
                    traffic.unpriced_tokens.get(model, TokenCounts())
                )
        if not cost and account.counts_dollars and not (account.counts_tokens or account.tells_usage):
            hint = "give it one under 'prices', or use a token budget"
            account.stop(Halt("budget", f"{model or 'the model'} has no known price; {hint}"))
        self.update(account)

    def update(self, account: Account, is_last: bool = False) -> None:
        """Brings the account's budgets up to date, and halts whoever is over one."""
        with self._lock:
            earlier, now = (
                account.charged,
                tally(account.traffic, account.told, self._prices),
            )
            if not account.tells_usage:
                now.assumed_usd = 0.0
            account.charged = now
            for budget in account.budgets:
                budget.add(earlier, -1)
                budget.add(now)
                budget.provisional[account] = now.assumed_usd
                if is_last:
                    budget.assumed_usd += budget.provisional.pop(account)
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
