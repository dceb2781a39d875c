"""Carries out the machine's jobs, each in a thread of its own, and reports how they end."""

from collections.abc import Callable
from threading import Thread

from supervisor.errors import Interrupted
from supervisor.journal.commands import USERS_ERRORS
from supervisor.run.machine.events import Fault, Job, JobEnded, JobOutcome, Report, Stop


class Executor:
    def __init__(self, carry_out: Callable[[Job], JobOutcome], report: Report) -> None:
        self._carry_out, self._report = carry_out, report
        self._threads: set[Thread] = set()
        #: The first exception that is no user's to act on.
        self.bug: BaseException | None = None

    def start(self, job: Job) -> None:
        self._threads = {thread for thread in self._threads if thread.is_alive()}
        (thread := Thread(target=self._run, args=[job], daemon=True)).start()
        self._threads.add(thread)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def _run(self, job: Job) -> None:
        outcome: JobOutcome | Fault = None
        try:
            outcome = self._carry_out(job)
        except Interrupted:
            self._report(Stop())
        except USERS_ERRORS as error:
            outcome = Fault(str(error), getattr(error, "hint", None))
        except BaseException as error:
            self.bug = self.bug or error
            self._report(Stop(Fault("a bug in supervise")))
        self._report(JobEnded(job, outcome))
