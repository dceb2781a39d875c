"""One session with one worker: its calls, and the heartbeat without which the worker ends all of it."""

import contextlib
import os
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any
from urllib.parse import urlsplit

from supervisor.cluster.link import Link
from supervisor.cluster.messages import SessionOver, WorkerFault
from supervisor.cluster.version import own_version
from supervisor.config.addresses import is_private
from supervisor.errors import SuperviseError
from supervisor.workspaces.protocol import WorkerLost

_BEATS = 5  # within the time that a worker waits for one
#: Seconds that a worker is given to kill its processes.
_KILLING = 1.0
_SAME_VERSION = "install this very version there, with the extra 'cluster', and start the worker again"

Call = Future[bytes | str]


class Member:
    """Safe from any thread."""

    def __init__(self, link: Link, address: str, slots: int, patience: float) -> None:
        self.address, self.name, self.slots = address, address, slots
        self.host = urlsplit(address).hostname
        self._link, self._patience, self._token = link, patience, os.urandom(12).hex()
        self.is_greeted = False
        #: Why it cannot be used, though it is there.
        self.fault: SuperviseError | None = None
        #: What the worker had to say as the session ended.
        self.warnings: list[str] = []
        self._given_up = threading.Event()
        #: Done once nothing of ours can still be running there.
        self.ended: Future[Any] = Future()

    @property
    def is_usable(self) -> bool:
        return self.is_greeted and not (self.fault or self._given_up.is_set())

    def attend(self, checkout: str, changed: Callable[[], None]) -> None:
        """Keeps the session alive until it is given up or the worker is lost. It needs a thread."""
        try:
            if self._greet(checkout):
                changed()
                self._keep_alive()
        except SuperviseError as error:
            self.fault = error
        finally:
            self._given_up.set()
            self.ended.set_result(None)
            changed()

    def give_up(self) -> None:
        self._given_up.set()

    def begin(self, method: str, *args: object) -> Call:
        return self._link.call(self.address, own_version(), pickle.dumps((self._token, method, args)))

    def is_answered(self, call: Call, seconds: float | None) -> bool:
        """Whether `answer` would return or raise."""
        return bool(wait([call, self.ended], seconds, FIRST_COMPLETED).done)

    def answer(self, call: Call) -> Any:
        """Raises what the worker raised; or WorkerLost, but not while the call may still be at work there."""
        self.is_answered(call, None)
        if not call.cancel() and not call.exception() and isinstance(reply := call.result(), bytes):
            if not isinstance(answer := pickle.loads(reply), Exception):
                return answer
            if isinstance(answer, WorkerFault):
                raise answer.on(self.name)
            if not isinstance(answer, SessionOver):
                raise answer
        self._given_up.set()
        self.ended.result()
        raise WorkerLost(self.name)

    def call(self, method: str, *args: object) -> Any:
        return self.answer(self.begin(method, *args))

    def _greet(self, checkout: str) -> bool:
        if not is_private(self.address):
            hint = "start the scheduler and its workers with `--protocol tls` and their certificates"
            raise SuperviseError(f"the worker {self.name} lies beyond loopback, where TLS is required", hint)
        call = self.begin("greet", checkout, self._patience)
        if not self._await(call, time.monotonic() + self._patience) or isinstance(call.exception(), OSError):
            return False
        if error := call.exception():
            has = f"no supervise that can serve a cluster ({error})"
        elif isinstance(reply := call.result(), str):
            has = f"another version of supervise, {reply}"
        elif isinstance(name := pickle.loads(reply), Exception):
            raise SuperviseError(f"the worker {self.name} cannot serve: {name}")
        else:
            self.name, self.is_greeted = name, True
            return True
        raise SuperviseError(f"the worker {self.name} has {has}; this is {own_version()}", _SAME_VERSION)

    def _keep_alive(self) -> None:
        deadline = time.monotonic() + self._patience
        while not self._given_up.wait(self._patience / _BEATS):
            if self._ask("renew", deadline) is not None:
                break
            deadline = time.monotonic() + self._patience
        self._given_up.set()
        # A dead worker looks like one that is cut off and still at work, until this time is up.
        deadline += _KILLING
        while time.monotonic() < deadline:
            if isinstance(warnings := self._ask("leave", deadline), list):
                self.warnings = warnings
                break
            time.sleep(0.2)

    def _ask(self, method: str, deadline: float) -> object:
        """The answer, or an exception."""
        with contextlib.suppress(Exception):
            if self._await(call := self.begin(method), deadline) and isinstance(it := call.result(), bytes):
                return pickle.loads(it)
        return SessionOver()

    def _await(self, call: Call, deadline: float) -> bool:
        wait([call], max(0.0, deadline - time.monotonic()))
        return not call.cancel()
