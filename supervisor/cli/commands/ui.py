"""`supervise ui`"""

import sys
from typing import Annotated

import typer

from supervisor.cli.render.output import say
from supervisor.git.repository import Repository


def command(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port on 127.0.0.1. 0 is any free one.")
    ] = 0,
) -> None:
    """Serve a live page on which to watch runs, review work and steer agents."""
    # Imported here: `--help` loads every command, and needs no web server.
    from supervisor.dashboard.server import serve

    serve(Repository.find(), port, _announce)


def _announce(url: str) -> None:
    say(url)
    say(
        ("Whoever has this URL can start agents and approve work. Stop the dashboard with Ctrl-C.", "dim"),
        stream=sys.stderr,
    )
