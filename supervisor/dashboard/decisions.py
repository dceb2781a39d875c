"""Carries out the page's decisions. One at a time, since each may take the repository's lock for a check."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

from boundary.problems import InvalidInput
from supervisor.dashboard.overview import Document
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.repository import Repository
from supervisor.run.decisions import Decision, decide
from supervisor.run.ledger import Silent
from supervisor.run.stopper import Stopper


class DecisionQueue:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._stopper = Stopper()
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._receipts: list[Document] = []

    def receipts(self) -> list[Document]:
        """One for each decision so far. Its `outcome` is None until it has been carried out."""
        with self._lock:
            return list(self._receipts)

    def submit(self, decision: Decision) -> int:
        """Returns the number of its receipt."""
        about = {"run": decision.run, "task": decision.task, "subject": decision.subject}
        with self._lock:
            if any(each["outcome"] is None and about.items() <= each.items() for each in self._receipts):
                raise SuperviseError(f"a decision on {decision.task} is already being carried out")
            number = len(self._receipts)
            self._receipts.append(about | {"number": number, "approve": decision.approve, "outcome": None})
        self._worker.submit(self._carry_out, decision, number)
        return number

    def _carry_out(self, decision: Decision, number: int) -> None:
        outcome: Document
        try:
            task = decide(self._repo, decision, Silent(), self._stopper)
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
        self._stopper.request()
        self._worker.shutdown(cancel_futures=True)
