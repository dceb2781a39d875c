"""`killer.py N before|after ARGS...` is `supervise ARGS...`, killed at its Nth write to the journal.

With an N that it never reaches, its last line of output is how many writes it made.
"""

import atexit
import os
import signal
import sys

from supervisor.cli.main import main
from supervisor.journal.commands import Answer, AnyCommand
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.journal.store import Journal

fatal, when = int(sys.argv.pop(1)), sys.argv.pop(1)
writes, written = 0, {}
write = Journal.write_all


def is_news(run, record):
    """Samples of the machine, and a child's progress, come by the clock."""
    if isinstance(record, TaskRecord):
        now = record.state, len(record.attempts), record.commit, record.branch
        was, written[run, record.id] = written.get((run, record.id)), now
        return now != was
    return isinstance(record, RunRecord | AnyCommand | Answer)


def write_and_die(journal, by_run):
    global writes
    counts = bool([record for run, records in by_run.items() for record in records if is_news(run, record)])
    writes += counts
    is_last = counts and writes == fatal
    if not (is_last and when == "before"):
        write(journal, by_run)
    if is_last:
        os.kill(os.getpid(), signal.SIGKILL)


Journal.write_all = write_and_die
atexit.register(lambda: print(writes, flush=True))
main()
