"""`killer.py N before|after ARGS...` is `supervise ARGS...`, killed at its Nth write to the journal."""

import itertools
import os
import signal
import sys

from supervisor.cli.main import main
from supervisor.journal.records import RunRecord
from supervisor.journal.store import Journal

fatal, when = int(sys.argv.pop(1)), sys.argv.pop(1)
numbers = itertools.count(1)
write = Journal.write


def write_and_die(*arguments):
    # Samples of the machine come by the clock, and are no transitions.
    last = isinstance(arguments[2], RunRecord) and next(numbers) == fatal
    if not (last and when == "before"):
        write(*arguments)
    if last:
        os.kill(os.getpid(), signal.SIGKILL)


Journal.write = write_and_die
main()
