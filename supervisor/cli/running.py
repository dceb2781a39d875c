"""What surrounds every command: its directory, and the exit code of each kind of error."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from supervisor.cli.render.output import complain
from supervisor.errors import Interrupted, SuperviseError


def enter(directory: str | os.PathLike[str] | None) -> None:
    """Goes where `-C` says."""
    if directory is not None:
        try:
            os.chdir(directory)
        except OSError as error:
            raise SuperviseError(f"cannot enter {directory}: {error.strerror}", "check -C") from None


@contextmanager
def as_command() -> Iterator[None]:
    """Reports an error, and exits with its code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if our parent ignores it, every exit status reads as 0
    try:
        yield
    except (KeyboardInterrupt, Interrupted):
        sys.exit(130)
    except Exception as error:
        sys.exit(_report(error))


def _report(error: Exception) -> int:
    from boundary.problems import InvalidInput  # `plan` starts git before it imports the library

    if isinstance(error, InvalidInput):
        for problem in error.problems:
            complain(str(problem), problem.hint)
    elif isinstance(error, SuperviseError):
        complain(error.message, error.hint)
    elif isinstance(error, OSError):
        complain(str(error), "check the path's permissions and the free disk space")
    else:
        import traceback

        traceback.print_exception(error)
        complain("this is a bug in supervise", "please report it, with the lines above")
        return 3
    return 2
