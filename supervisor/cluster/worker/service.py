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
#: By token: each session, and the checkout that it serves.
_sessions: dict[str, Session] = {}
_checkouts: dict[str, str] = {}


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
        if not (session := _sessions.get(token)):
            raise SessionOver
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
        _sessions[token], _checkouts[token] = (session := Session(_slots, patience)), checkout
    threading.Thread(target=_watch, args=[worker, token, session], daemon=True).start()
    return str(worker.name)


def _watch(worker: Any, token: str, session: Session) -> None:
    """Dask tells us of no dead client or cut link, and ends no process."""
    while not session.is_over and worker.status.name not in ("closing", "closed", "failed"):
        time.sleep(_GLANCE)
    _end(token)


def _end(token: str) -> list[str]:
    """Returns warnings, once none of its processes is left."""
    warnings = session.end() if (session := _sessions.get(token)) else []
    with _lock:
        _sessions.pop(token, None)
        _checkouts.pop(token, None)
    return warnings


def _is_news(record: logging.LogRecord) -> bool:
    """Dask would log each of our calls, which come several times a second."""
    return record.args != (serve_supervise.__name__,)
