"""Running a command with this process's own input and output.

A warden's command has a session of its own, so at a terminal it gets a second one, which is relayed.
"""

import contextlib
import os
import select
import termios
import tty
from collections.abc import Callable, Iterator
from dataclasses import replace

from supervisor.processes.protocol import Command, Exit, Process

_GLANCE = 0.05
_CHUNK = 1 << 16


def attend(command: Command, start: Callable[[Command], Process]) -> Exit:
    """Returns when the command, and all that it started, has ended."""
    if not (os.isatty(0) and os.isatty(1)):
        ended = start(replace(command, streams=(0, 1, 2))).wait()
        assert ended
        return ended
    ours, theirs = os.openpty()
    try:
        termios.tcsetattr(theirs, termios.TCSANOW, termios.tcgetattr(0))
        termios.tcsetwinsize(ours, termios.tcgetwinsize(0))
        streams = theirs, theirs, theirs if os.isatty(2) else 2
        process = start(replace(command, streams=streams, terminal=os.ttyname(theirs)))
        with _raw():
            return _relay(ours, process)
    finally:
        os.close(ours)
        os.close(theirs)


@contextlib.contextmanager
def _raw() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):  # the terminal has gone
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _relay(ours: int, process: Process) -> Exit:
    os.set_blocking(ours, False)  # a long paste must not keep us from reading its echo
    typed, ended = b"", None
    try:
        while True:
            ready, can_take, _ = select.select(
                [ours, *([] if typed else [0])], [ours] if typed else [], [], _GLANCE
            )
            if ours in ready:
                shown = os.read(ours, _CHUNK)
                while shown:
                    shown = shown[os.write(1, shown) :]
            elif ended:
                return ended
            if can_take:
                typed = typed[os.write(ours, typed) :]
            if 0 in ready and not ended and not (typed := os.read(0, _CHUNK)):
                raise EOFError
            if termios.tcgetwinsize(ours) != (size := termios.tcgetwinsize(0)):
                termios.tcsetwinsize(ours, size)
            ended = ended or process.wait(0)
    except (OSError, EOFError, termios.error):  # the user's terminal has gone
        process.stop()
    ended = process.wait()
    assert ended
    return ended
