"""The gateway as a run sees it. Safe from any thread; the server is loaded on the first connection."""

import functools
import gc
import importlib
import os
import select
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from supervisor.config.spec import BudgetSpec
from supervisor.errors import SuperviseError
from supervisor.gateway.accounts import Account, Books, Budget, Halt
from supervisor.gateway.network import Network
from supervisor.gateway.prices import Prices
from supervisor.gateway.setbacks import Setback
from supervisor.gateway.tally import repriced
from supervisor.gateway.upstreams import read_upstreams
from supervisor.journal.measurements import ModelUsage, RequestRecord, TrafficRecord

if TYPE_CHECKING:
    from supervisor.gateway.server import GatewayServer

__all__ = ["Gateway", "Halt", "Lane", "Pressure", "Rider"]


class Pressure(NamedTuple):
    #: 429s and 529s so far, less those that pacing found to come of no limit.
    rate_limited: int
    #: Requests held right now.
    held: int


class Rider(NamedTuple):
    """The attempt that a lane is for."""

    task: str
    attempt: int = 1
    #: Called once at most, and must not block.
    on_halt: Callable[[], None] = lambda: None
    #: Its task's budget, what the task's earlier attempts spent, and budgets that it has with other tasks.
    budget: BudgetSpec | None = None
    spent: Sequence[TrafficRecord] = ()
    shared: Sequence[Budget] = ()
    #: The variables that its program goes by, if its own settings make those other than the run's.
    environ: Mapping[str, str] | None = None
    tells_usage: bool = False


def load_for_traffic() -> None:
    collects = gc.isenabled()
    gc.disable()  # it would go through all that is loaded, again and again
    try:
        for module in ("supervisor.gateway.server", "genai_prices.data"):
            importlib.import_module(module)
    finally:
        if collects:
            gc.enable()


@functools.cache
def expect_traffic() -> None:
    """Loads the server and the prices now, while the agent starts, and not while it waits for them."""
    threading.Thread(target=load_for_traffic, name="gateway-load", daemon=True).start()


class Gateway:
    """One run's proxy for model traffic, which serves in a thread of its own."""

    def __init__(
        self,
        mode: Literal["pace", "record"],
        environ: Mapping[str, str],
        record: Callable[[RequestRecord], None],
        budget: BudgetSpec | None = None,
        spent: Sequence[TrafficRecord] = (),
        prices: Prices | None = None,
    ) -> None:
        self._mode = mode
        self._environ = dict(environ)
        self._upstreams = read_upstreams(environ)
        self._prices = prices or Prices()
        self._books = Books(self._budget("run", budget, spent), self._prices, record)
        self._server: GatewayServer | None = None
        try:
            self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        except OSError as error:
            raise SuperviseError(
                f"the gateway cannot listen on 127.0.0.1: {error.strerror}", "run with --gateway off"
            ) from error
        self._origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        # Closing one end tells the thread to stop, whether it still waits or already serves.
        self._keep, self._ended = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, name="gateway", daemon=True)
        self._thread.start()

    @property
    def exhausted(self) -> str | None:
        """Why the run's budget allows no more, once that is so."""
        return self._books.budget.exhausted

    def open_lane(self, rider: Rider) -> "Lane":
        """Opens a URL for one attempt, whose requests are charged to its task."""
        return Lane(self, os.urandom(16).hex(), rider)

    def pressure(self) -> Pressure:
        accounts = list(self._books.accounts.values())
        return Pressure(self._books.rate_limited, sum(account.held.running for account in accounts))

    def close(self) -> list[str]:
        """Returns warnings for the user, as about requests that could not be charged or recorded."""
        self._keep.close()
        self._thread.join()
        return [*(self._server.warnings() if self._server else ()), *filter(None, [self._books.nearly_used])]

    def _budget(self, holder: str, limit: BudgetSpec | None, spent: Sequence[TrafficRecord]) -> Budget:
        return Budget(holder, limit, [repriced(traffic, self._prices) for traffic in spent])

    def _serve(self) -> None:
        with self._listener, self._ended:
            poll = select.poll()
            poll.register(self._listener, select.POLLIN)
            poll.register(self._ended, select.POLLIN)
            if self._ended.fileno() in dict(poll.poll()):
                return
            from supervisor.gateway.server import GatewayServer

            self._server = GatewayServer(self._mode == "pace", self._upstreams, self._books)
            self._server.run(self._listener, self._ended)


class Lane:
    """One child's unguessable URL."""

    def __init__(self, gateway: Gateway, secret: str, rider: Rider) -> None:
        self._gateway = gateway
        self._secret = secret
        network = Network.of(gateway._environ if rider.environ is None else rider.environ)
        budgets = gateway._budget("task", rider.budget, rider.spent), *rider.shared, gateway._books.budget
        self._account = Account(rider.task, rider.attempt, budgets, rider.on_halt, network, rider.tells_usage)
        self.variables = network.loopback_exemption() | {
            upstream.variable: f"{gateway._origin}/{secret}{upstream.mount}"
            for upstream in gateway._upstreams
        }
        gateway._books.accounts[secret] = self._account

    @property
    def has_budget(self) -> bool:
        return self._account.budgeted

    @property
    def exhausted(self) -> str | None:
        """Why one of its budgets allows no more, with nothing that is provisional counted."""
        return next(filter(None, (budget.exhausted for budget in self._account.budgets)), None)

    @property
    def was_stopped_too_soon(self) -> bool:
        """Whether a budget that seemed spent is not, now that the agent has ended and named the cost."""
        account = self._account
        is_guessed = account.halt and account.halt.is_provisional
        return bool(is_guessed and not account.charged.assumed_usd and not self.exhausted)

    @property
    def setback(self) -> Setback | None:
        """What its latest request met, if the provider cannot serve it for now."""
        return self._account.setbacks.latest

    def tell(self, usage: Mapping[str, ModelUsage]) -> None:
        """Takes the agent's word for all that it has used so far. This may take a moment."""
        account = self._account
        if usage != account.told and not account.closed:
            account.told, account.used = usage, True
            if account.budgeted:
                self._gateway._books.update(account)

    @property
    def halt(self) -> Halt | None:
        """Why the child must be stopped, once it must. Its further requests are refused."""
        return self._account.halt

    @property
    def busy(self) -> bool:
        """Whether a request is held or in flight."""
        return bool(self._account.held.running or self._account.upstream.running)

    def held_seconds(self) -> float:
        return self._account.held.seconds()

    def close(self) -> TrafficRecord:
        """Kills the URL, cancels what is in flight, and waits until all of it is recorded."""
        account = self._account
        if not account.closed:
            account.closed = True
            del self._gateway._books.accounts[self._secret]
            if server := self._gateway._server:
                server.drain(account)
            self._gateway._books.update(account, is_last=True)
        return msgspec.structs.replace(
            account.charged, request_seconds=account.upstream.seconds(), held_seconds=account.held.seconds()
        )

    def reopen(self, rider: Rider) -> "Lane":
        """Closes this lane, and opens one with the same URL that is charged to another task."""
        self.close()
        return Lane(self._gateway, self._secret, rider)
