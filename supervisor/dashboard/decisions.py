"""Carries out the page's decisions. One at a time, since each may take the repository's lock for a check."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

from boundary.problems import InvalidInput
from supervisor.dashboard.overview import Document
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.commands import Decide
from supervisor.run.asking import ask
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper


class DecisionQueue:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        #: That of the decision under way. An error stops it, so each decision has its own.
        self._stopper = Stopper()
        self._is_closed = False
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._receipts: list[Document] = []

    def receipts(self) -> list[Document]:
        """One for each decision so far. Its `outcome` is None until it has been carried out."""
        with self._lock:
            return list(self._receipts)

    def submit(self, decision: Decide) -> int:
        """Returns the number of its receipt."""
        about = {"run": decision.run, "task": decision.task, "subject": decision.subject}
        with self._lock:
            if any(each["outcome"] is None and about.items() <= each.items() for each in self._receipts):
                raise SuperviseError(f"a decision on {decision.task} is already being carried out")
            number = len(self._receipts)
            self._receipts.append(about | {"number": number, "approve": decision.approve, "outcome": None})
        self._worker.submit(self._carry_out, decision, number)
        return number

    def _carry_out(self, decision: Decide, number: int) -> None:
        outcome: Document
        with self._lock:
            if self._is_closed:
                return
            self._stopper.close()
            self._stopper = Stopper()
        try:
            task = ask(self._repo, decision, Observer(), self._stopper).tasks[-1]
            outcome = {"state": task.state, "reason": task.reason}
        except SuperviseError as error:
            outcome = {"error": error.message, "hint": error.hint}
        except (InvalidInput, OSError) as error:
            outcome = {"error": str(error)}
        except Interrupted:
            outcome = {"error": "interrupted"}
        except Exception:  # the executor would swallow it, and the page would wait for ever
            traceback.print_exc()
            outcome = {"error": "this is a bug in supervise", "hint": "please report what the terminal shows"}
        with self._lock:
            self._receipts[number] = self._receipts[number] | {"outcome": outcome}

    def close(self) -> None:
        """Stops a check that is under way. What was not yet begun stays in the queue."""
        with self._lock:
            self._is_closed = True
            self._stopper.request()
        self._worker.shutdown(cancel_futures=True)
