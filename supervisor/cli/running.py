"""What surrounds every command: its directory, and the exit code of each kind of error."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from boundary.problems import InvalidInput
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
    except InvalidInput as error:
        for problem in error.problems:
            complain(str(problem), problem.hint)
        sys.exit(2)
    except SuperviseError as error:
        complain(error.message, error.hint)
        sys.exit(2)
    except OSError as error:
        complain(str(error), "check the path's permissions and the free disk space")
        sys.exit(2)
    except (KeyboardInterrupt, Interrupted):
        sys.exit(130)
    except Exception:
        import traceback

        traceback.print_exc()
        complain("this is a bug in supervise", "please report it, with the lines above")
        sys.exit(3)
