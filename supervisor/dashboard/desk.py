"""Takes the page's orders, carries them out in the background, and keeps a receipt for each."""

import contextlib
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

from boundary.problems import InvalidInput
from supervisor.dashboard.overview import Document
from supervisor.dashboard.requests import Decision, Landing, OfATask, Order
from supervisor.dashboard.steering import carry_out
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.commands import USERS_ERRORS
from supervisor.run.stopper import Stopper

_TALKERS = 4


def explained(error: Exception) -> Document:
    if isinstance(error, InvalidInput):
        lines = (f"{it}; {it.hint}" if it.hint else str(it) for it in error.problems)
        return {"error": "\n".join(lines), "hint": None}
    if isinstance(error, SuperviseError):
        return {"error": error.message, "hint": error.hint}
    return {"error": str(error), "hint": None}


class Desk:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        #: One landing at a time, since each may take the repository's lock for a check. A stop must not wait.
        self._landings, self._talk = ThreadPoolExecutor(1), ThreadPoolExecutor(_TALKERS)
        #: Those of the orders under way. An error stops one, so each order has its own.
        self._stoppers: set[Stopper] = set()
        self._is_closed = False
        self._lock = threading.Lock()
        self._receipts: list[Document] = []

    def receipts(self) -> list[Document]:
        """One for each order so far. Its `outcome` is None until it has been carried out."""
        with self._lock:
            return list(self._receipts)

    def submit(self, action: str, order: Order) -> int:
        """Returns the number of its receipt."""
        about = {"action": action} | {key: getattr(order, key, None) for key in ("run", "task", "subject")}
        with self._lock:
            under_way = (each for each in self._receipts if each["outcome"] is None)
            if isinstance(order, OfATask) and any(about.items() <= each.items() for each in under_way):
                raise SuperviseError(f"that is already being carried out for {order.task}")
            number, approve = len(self._receipts), getattr(order, "approve", None)
            self._receipts.append(
                about | {"number": number, "approve": approve, "outcome": None, "dismissed": False}
            )
        lane = self._landings if isinstance(order, Decision | Landing) else self._talk
        lane.submit(self._carry_out, order, number)
        return number

    def dismiss(self, number: int) -> None:
        with self._lock:
            if not 0 <= number < len(self._receipts):
                raise SuperviseError(f"there is no receipt {number}", "reload the page")
            self._receipts[number] = self._receipts[number] | {"dismissed": True}

    def _carry_out(self, order: Order, number: int) -> None:
        with contextlib.closing(Stopper()) as stopper:
            with self._lock:
                if self._is_closed:
                    return
                self._stoppers.add(stopper)
            outcome = self._outcome_of(order, stopper)
            named = {key: outcome[key] for key in ("run", "task") if key in outcome}  # as by `add`
            with self._lock:
                self._stoppers.remove(stopper)
                self._receipts[number] = self._receipts[number] | named | {"outcome": outcome}

    def _outcome_of(self, order: Order, stopper: Stopper) -> Document:
        try:
            return carry_out(self._repo, order, stopper)
        except USERS_ERRORS as error:
            return explained(error)
        except Interrupted:
            return {"error": "interrupted"}
        except Exception:  # the executor would swallow it, and the page would wait for ever
            traceback.print_exc()
            return {"error": "this is a bug in supervise", "hint": "please report what the terminal shows"}

    def close(self) -> None:
        """Stops a check that is under way. What was not yet begun stays in the queue."""
        with self._lock:
            self._is_closed = True
            for stopper in self._stoppers:
                stopper.request()
        for lane in (self._landings, self._talk):
            lane.shutdown(cancel_futures=True)
