"""Telling a person that something waits for them."""

import threading

from supervisor.git.command import clean_environment
from supervisor.journal.records import TaskRecord
from supervisor.processes.plain import run_plain
from supervisor.processes.protocol import shell
from supervisor.run.context import Context

_PATIENCE = 30.0


def notify(context: Context, script: str, task: TaskRecord, reason: str, waiting: int) -> threading.Thread:
    """The details go in the environment, never into the command."""
    hold, last = task.holds[-1], task.last
    details = {
        "RUN": context.ledger.run.id,
        "TASK": task.id,
        "REASON": reason,
        "SUMMARY": (last.summary if last and hold.commit else None) or task.title,
        "COMMIT": hold.commit or "",
        "WAITING": str(waiting),
    }
    environment = clean_environment() | {f"SUPERVISE_{k}": v.replace("\0", "") for k, v in details.items()}

    def tell() -> None:
        try:
            result = run_plain(shell(script), context.repo.root, environment, timeout=_PATIENCE)
            fault = result.complaint.splitlines()[-1][:200] if result.status else None
        except OSError as error:
            fault = str(error) or f"it took over {_PATIENCE:g} s"
        if fault:
            context.ledger.note(f"`notify` failed: {fault}")

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    return thread
