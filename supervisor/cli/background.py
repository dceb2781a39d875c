"""The program of a run in the background. `run/asking.py` starts it, in the checkout."""

import signal
import sys

from supervisor.git.repository import Repository
from supervisor.processes.kernel import use_one_heap
from supervisor.run.background import run_in_background
from supervisor.run.stopper import stop_on_any_signal


def main(lock: str, command: str) -> None:
    use_one_heap()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    run_in_background(Repository.find(), int(lock), command, stop_on_any_signal())


if __name__ == "__main__":
    main(*sys.argv[1:])
