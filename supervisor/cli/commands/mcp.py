"""`supervise mcp`"""

import importlib.util

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository


def command() -> None:
    """Serve a lead agent over standard input and output, so that it can add and steer tasks."""
    if not importlib.util.find_spec("mcp"):
        hint = "install supervise with its extra, as with `uv tool install '.[mcp]'` in its clone"
        raise SuperviseError("the MCP SDK is not installed", hint)
    from supervisor.mcp.server import build_server

    build_server(Repository.find()).run("stdio")
