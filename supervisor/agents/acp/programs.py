"""What known programs need when they serve the protocol. Any other starts just as it is written."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from supervisor.agents import gemini, opencode
from supervisor.agents.protocol import Launch, Site

_KNOWN = {gemini.PROGRAM: gemini.serve, opencode.PROGRAM: opencode.serve}


def launch(argv: Sequence[str], site: Site) -> Launch:
    serve = _KNOWN.get(Path(argv[0]).name)
    return serve(argv, site) if serve else Launch(argv)


def tidier(argv: Sequence[str], root: Path) -> Callable[[], None]:
    """A function that undoes the program's own edits, which are no part of the work. Ask before a task."""
    stamps = list(opencode.stamps(root)) if Path(argv[0]).name == opencode.PROGRAM else []

    def tidy() -> None:
        for name, plain, stamped in stamps:
            with contextlib.suppress(OSError):
                if (root / name).read_bytes() == stamped:
                    (root / name).write_bytes(plain)

    return tidy
