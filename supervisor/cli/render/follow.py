"""Showing a run or a landing while it lasts, and stopping it on a signal."""

import gc
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import typer

from supervisor.cli.render.output import is_terminal, print_json
from supervisor.cli.render.progress import LandingProgress, Progress
from supervisor.processes.kernel import use_one_heap
from supervisor.reports.documents import run_document
from supervisor.reports.snapshot import Snapshot
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper

_MANY_TASKS = 1000


def follow(
    folder: Path,
    as_json: bool,
    work: Callable[[Observer, Stopper], Snapshot],
    is_run: bool = True,
    run: str | None = None,
) -> None:
    """Shows `work` while it lasts, then exits with its code. `run` is `Snapshot.name_in_commands`."""
    use_one_heap()  # before any thread has its own
    stream = sys.stderr if as_json else sys.stdout
    if is_run and is_terminal(stream):
        from supervisor.cli.render.live import LiveProgress

        progress: Progress = LiveProgress(stream, folder)
    else:
        progress = (Progress if is_run else LandingProgress)(stream, folder, run)
    try:
        outcome = work(progress, stop_on_signals(progress))
    finally:
        progress.close()
    progress.ended(outcome)
    if as_json:
        if len(outcome.tasks) > _MANY_TASKS:
            gc.collect()  # so that the document takes the place of the run's own state
        print_json(run_document(outcome))
    raise typer.Exit(130 if outcome.run.state == "interrupted" else 0 if outcome.ok else 1)


def stop_on_signals(progress: Progress) -> Stopper:
    stopper, times = Stopper(), 0

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal times
        times += 1
        if times == 2:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # being killed loses nothing either
        stopper.request()

    def tell() -> None:
        if times:
            more = " Once more ends it now; the next run then saves the work." if times > 1 else ""
            progress.write([[(f"{progress.stopping}{more}", "yellow")]])

    stopper.on_request(tell)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handle)
    return stopper
