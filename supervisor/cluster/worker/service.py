"""The one function that Dask is asked to run on a worker, and the sessions that it reaches."""

import asyncio
import logging
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from supervisor.cluster.messages import SessionOver, as_answer
from supervisor.cluster.version import own_version
from supervisor.cluster.worker.session import Session
from supervisor.cluster.worker.slots import Slots

_GLANCE = 0.1  # seconds
# Dask's own threads are as few as its slots, and a call may wait for long.
_threads = ThreadPoolExecutor(1024, "supervise")
_slots = Slots()
_lock = threading.Lock()
#: By token: each session, with the checkout that it serves and when its supervisor was last heard.
_sessions: dict[str, Session] = {}
_checkouts: dict[str, str] = {}
_heard: dict[str, float] = {}


async def serve_supervise(version: str, call: bytes, dask_worker: Any) -> bytes | str:
    """Gives the pickled answer or error; or its own version, if that is another. No release may change this.

    It raises nothing, since Dask would then log the call, with the user's variables in it.
    """
    if version != own_version():
        return own_version()
    return await asyncio.wrap_future(_threads.submit(_answer, call, dask_worker))


def _answer(call: bytes, worker: Any) -> bytes:
    try:
        token, method, args = pickle.loads(call)
        if method == "greet":
            return pickle.dumps(_greet(worker, token, *args))
        if method == "leave":
            return pickle.dumps(_end(token))
        if not (session := _sessions.get(token)) or session.is_over:
            raise SessionOver
        if method == "renew":
            _heard[token] = time.monotonic()
            return pickle.dumps(None)
        with session.in_use():
            return pickle.dumps(getattr(session, method)(*args))
    except Exception as error:
        return pickle.dumps(as_answer(error))


def _greet(worker: Any, token: str, checkout: str, patience: float) -> str:
    """Returns the worker's name."""
    logging.getLogger("distributed.worker").addFilter(_is_news)
    _slots.size = worker.state.nthreads
    with _lock:
        earlier = [other for other, served in _checkouts.items() if served == checkout]
    for other in earlier:  # a checkout has one supervisor at a time, so that one is dead
        _end(other)
    with _lock:
        _sessions[token], _checkouts[token], _heard[token] = Session(_slots), checkout, time.monotonic()
    threading.Thread(target=_watch, args=[worker, token, patience], daemon=True).start()
    return str(worker.name)


def _watch(worker: Any, token: str, patience: float) -> None:
    """Dask tells us of no dead client or cut link, and ends no process."""
    while time.monotonic() - _heard.get(token, -patience) < patience:
        if worker.status.name in ("closing", "closed", "failed"):
            break
        time.sleep(_GLANCE)
    _end(token)


def _end(token: str) -> list[str]:
    """Returns warnings, once none of its processes is left."""
    warnings = session.end() if (session := _sessions.get(token)) else []
    with _lock:
        for table in (_sessions, _checkouts, _heard):
            table.pop(token, None)
    return warnings


def _is_news(record: logging.LogRecord) -> bool:
    """Dask would log each of our calls, which come several times a second."""
    return record.args != (serve_supervise.__name__,)
