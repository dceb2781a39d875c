"""The connection to a Dask scheduler. Safe from any thread.

It submits no Dask task, since Dask would silently run a lost one again. `Client.run` runs at most once.

Dask was chosen over Ray because it is much smaller, and a client needs only the scheduler's port.
Workers need no nanny, which would hide a death, and no memory limit, which does not count our commands.
"""

import asyncio
import contextlib
import logging
import threading
import warnings
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from distributed import Client, Security
from distributed.versions import VersionMismatchWarning

from supervisor.cluster.worker.service import serve_supervise
from supervisor.config.units import format_duration
from supervisor.errors import SuperviseError

T = TypeVar("T")

_CLOSING = 0.5  # seconds
_TLS_HINT = (
    "set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, or the same in Dask's own settings"
)


class Link:
    def __init__(self, address: str, patience: float) -> None:
        self._address, self._patience = address, patience
        for name in ("distributed", "tornado", "asyncio"):  # we say what is wrong in our own words
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        warnings.simplefilter("ignore", VersionMismatchWarning)
        self._security = _security(address)
        self._client: Any = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def connect(self) -> Future[str]:
        """Gives the address at which the scheduler says that it listens."""
        return self._begin(self._connect())

    def workers(self) -> Future[dict[str, int]]:
        """Gives the number of threads of each, by its address."""
        return self._begin(self._workers())

    def call(self, worker: str, version: str, call: bytes) -> Future[bytes | str]:
        return self._begin(self._call(worker, version, call))

    def close(self) -> None:
        self._begin(self._close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _begin(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _connect(self) -> str:
        address, patience = self._address, self._patience
        try:
            self._client = client = Client(
                address, timeout=patience, security=self._security, asynchronous=True, set_as_default=False
            )
            await asyncio.wait_for(client, patience + 1)
            return str((await client.scheduler.identity(n_workers=0))["address"])
        except Exception as error:
            cause = error.__cause__ or error
            why = str(cause).rpartition(">: ")[2] or f"no answer in {format_duration(patience)}"
            how = "that one authority signed its certificate and yours" if self._security else "without TLS"
            hint = f"check that `dask scheduler` listens there, and {how}; `--workers ''` keeps all here"
            raise SuperviseError(f"cannot reach the Dask scheduler at {address}: {why}", hint) from None

    async def _workers(self) -> dict[str, int]:
        if self._client.status == "closed":  # Dask has given up on a scheduler that may be back
            await self._connect()
        return dict(await self._client.nthreads())

    async def _call(self, worker: str, version: str, call: bytes) -> bytes | str:
        answer: bytes | str = (await self._client.run(serve_supervise, version, call, workers=[worker]))[
            worker
        ]
        return answer

    async def _close(self) -> None:
        with contextlib.suppress(Exception):  # the scheduler may be gone
            await asyncio.wait_for(self._client.close(), _CLOSING)
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        if others:
            await asyncio.wait(others, timeout=_CLOSING)


def _security(address: str) -> Any:
    if not address.startswith("tls://"):
        return None
    try:
        security = Security(require_encryption=True)
        if security.get_connection_args("client")["ssl_context"]:
            return security
    except (OSError, ValueError) as error:
        raise SuperviseError(f"cannot read the certificates for {address}: {error}", _TLS_HINT) from None
    raise SuperviseError(f"{address} needs TLS, but Dask knows of no certificate", _TLS_HINT)
