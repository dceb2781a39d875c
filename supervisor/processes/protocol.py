"""What is asked of a command that runs in a workspace, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    #: Both output streams are appended here, up to a cap that keeps the start and the end.
    log: Path
    #: On top of the supervisor's own environment.
    env: Mapping[str, str] = field(default_factory=dict)
    #: A file to read from. Without one, the input is empty.
    stdin: Path | None = None
    #: Handed each line of standard output, from within `Process.wait`.
    on_line: Callable[[str], None] | None = None
    #: Likewise for standard error. Needs `on_line`.
    on_error_line: Callable[[str], None] | None = None
    #: Told, before the command starts, the mark by which its processes can be found.
    on_mark: Callable[[str], None] | None = None
    #: A folder to put first on its PATH.
    programs: Path | None = None
    #: Its three standard streams, in place of `stdin` and the log; and the terminal that is to control it.
    streams: Sequence[int] = ()
    terminal: str | None = None


def shell(script: str) -> list[str]:
    return ["/bin/sh", "-c", script]


class Exit(msgspec.Struct, frozen=True):
    #: Negative for a signal; 127 if the program could not be started, with the cause in the log.
    status: int
    started: float
    ended: float
    peak_rss_bytes: int | None


class Process(Protocol):
    """A command with everything that it starts."""

    @property
    def last_output(self) -> tuple[float, str]:
        """When it last wrote to either stream, and the last line that was not blank."""

    def wait(self, seconds: float | None = None) -> Exit | None:
        """Copies output until quiescence: the command has exited and all it started is dead.

        None if `seconds` pass first.
        """

    def stop(self) -> None:
        """Terminates, then kills after a short grace. Returns at once; safe from any thread."""
