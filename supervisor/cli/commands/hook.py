"""`supervise hook`: ownership for Claude Code's sub-agents."""

import shutil
from typing import Annotated

import typer

from boundary.ownership import OWNERSHIP_FILE
from supervisor.cli.render.output import say, warn
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.hook.install import SETTINGS, install


def command(
    program: Annotated[str, typer.Argument(metavar="claude", help="The program whose hook this is.")],
    installing: Annotated[bool, typer.Option("--install", help=f"Add the hook to {SETTINGS}.")] = False,
) -> None:
    """Keep each Claude Code sub-agent to one owner."""
    if program != "claude":
        raise SuperviseError(f"there is no hook for '{program}'", "choose from: claude")
    if not installing:  # an event never gets this far: see main.py
        raise SuperviseError(
            "Claude Code runs this command, with an event on standard input",
            "set that up with `supervise hook claude --install`",
        )
    root = Repository.find().root
    if added := install(root):
        say(("✓ ", "green"), f"Added the hook to {SETTINGS}, for {', '.join(added)}.")
        say("  Start Claude Code anew. Once its sub-agents have stopped, check with: supervise audit")
    else:
        say(("✓ ", "green"), f"The hook is already in {SETTINGS}.")
    if not (root / OWNERSHIP_FILE).exists():
        warn(f"without {OWNERSHIP_FILE}, each write plans the owners anew; run `supervise plan --write`")
    if not shutil.which("supervise"):
        warn("`supervise` is not on PATH, and Claude Code goes ahead without a hook that it cannot find")
