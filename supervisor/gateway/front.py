"""The gateway as a run sees it. Safe from any thread; the server is loaded on the first connection."""

import os
import select
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from supervisor.config.spec import BudgetSpec
from supervisor.errors import SuperviseError
from supervisor.gateway.accounts import Account, Books, Budget, Halt
from supervisor.gateway.upstreams import loopback_exemption, read_upstreams
from supervisor.journal.measurements import RequestRecord, TrafficRecord

if TYPE_CHECKING:
    from supervisor.gateway.server import GatewayServer

__all__ = ["Gateway", "Halt", "Lane", "Pressure"]


class Pressure(NamedTuple):
    #: 429s and 529s so far.
    rate_limited: int
    #: Requests held right now.
    held: int


class Gateway:
    """One run's proxy for model traffic, which serves in a thread of its own."""

    def __init__(
        self,
        mode: Literal["pace", "record"],
        environ: Mapping[str, str],
        record: Callable[[RequestRecord], None],
        budget: BudgetSpec | None = None,
        spent: Sequence[TrafficRecord] = (),
    ) -> None:
        self._mode = mode
        self._environ = dict(environ)
        self._upstreams = read_upstreams(environ)
        self._books = Books(Budget("run", budget, spent), record)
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

    def open_lane(
        self,
        task: str,
        attempt: int,
        budget: BudgetSpec | None,
        spent: Sequence[TrafficRecord],
        on_halt: Callable[[], None],
        shared: Sequence[Budget] = (),
    ) -> "Lane":
        """Opens a URL for one attempt, whose requests are charged to its task.

        `spent` is the task's earlier attempts, and `shared` are budgets that it has with other tasks.

        `on_halt` is called once at most, and must not block.
        """
        return Lane(
            self, os.urandom(16).hex(), task, attempt, [Budget("task", budget, spent), *shared], on_halt
        )

    def pressure(self) -> Pressure:
        accounts = list(self._books.accounts.values())
        return Pressure(self._books.rate_limited, sum(account.held.running for account in accounts))

    def close(self) -> list[str]:
        """Returns warnings for the user, about requests that could not be charged or recorded."""
        self._keep.close()
        self._thread.join()
        return self._server.warnings() if self._server else []

    def _serve(self) -> None:
        with self._listener, self._ended:
            poll = select.poll()
            poll.register(self._listener, select.POLLIN)
            poll.register(self._ended, select.POLLIN)
            if self._ended.fileno() in dict(poll.poll()):
                return
            from supervisor.gateway.server import GatewayServer

            self._server = GatewayServer(self._mode == "pace", self._environ, self._upstreams, self._books)
            self._server.run(self._listener, self._ended)


class Lane:
    """One child's unguessable URL."""

    def __init__(
        self,
        gateway: Gateway,
        secret: str,
        task: str,
        attempt: int,
        budgets: Sequence[Budget],
        on_halt: Callable[[], None],
    ) -> None:
        self._gateway = gateway
        self._secret = secret
        self._account = Account(task, attempt, (*budgets, gateway._books.budget), on_halt)
        self.variables = loopback_exemption(gateway._environ) | {
            upstream.variable: f"{gateway._origin}/{secret}{upstream.mount}"
            for upstream in gateway._upstreams
        }
        gateway._books.accounts[secret] = self._account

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
        return account.total()

    def reopen(
        self,
        task: str,
        attempt: int,
        budget: BudgetSpec | None,
        spent: Sequence[TrafficRecord],
        on_halt: Callable[[], None],
        shared: Sequence[Budget] = (),
    ) -> "Lane":
        """Closes this lane, and opens one with the same URL that is charged to another task."""
        self.close()
        return Lane(
            self._gateway, self._secret, task, attempt, [Budget("task", budget, spent), *shared], on_halt
        )
