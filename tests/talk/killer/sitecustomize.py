"""With this folder on PYTHONPATH, runs in the background count their writes to the journal in $OUT/writes.

The one that makes write number $KILL_AT is killed, before or after it as $KILL_WHEN says.
"""

import os
import signal
import sys

if "supervisor.cli.background" in sys.orig_argv:
    from supervisor.journal.commands import Answer
    from supervisor.journal.records import RunRecord, TaskRecord
    from supervisor.journal.store import Journal

    write, written = Journal.write_all, {}

    def is_news(record):
        """Samples of the machine, and a child's progress, come by the clock."""
        if isinstance(record, TaskRecord):
            was, written[record.id] = written.get(record.id), (record.state, record.branch)
            return written[record.id] != was
        return isinstance(record, RunRecord | Answer)

    def write_and_die(journal, by_run):
        is_last = False
        if [record for records in by_run.values() for record in records if is_news(record)]:
            with open(f"{os.environ['OUT']}/writes", "ab") as tally:
                tally.write(b".")
                is_last = tally.tell() == int(os.environ["KILL_AT"])
        if not (is_last and os.environ["KILL_WHEN"] == "before"):
            write(journal, by_run)
        if is_last:
            os.kill(os.getpid(), signal.SIGKILL)

    Journal.write_all = write_and_die
