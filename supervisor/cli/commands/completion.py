"""`supervise completion`"""

from typing import Annotated

import typer
from typer._completion_shared import get_completion_script

from boundary.problems import suggest
from supervisor.cli.app import COMPLETION_VARIABLE
from supervisor.errors import SuperviseError

SHELLS = ("bash", "zsh", "fish")


def command(
    shell: Annotated[
        str, typer.Argument(metavar="|".join(SHELLS), help="Your shell.", autocompletion=lambda: SHELLS)
    ],
) -> None:
    """Print a script that completes commands and options.

    Load it from your shell's profile: `eval "$(supervise completion bash)"`, the same for zsh after
    `compinit`, or `supervise completion fish | source`.
    """
    if shell not in SHELLS:
        raise SuperviseError(f"there is no completion for '{shell}'", suggest(shell, SHELLS))
    print(get_completion_script(prog_name="supervise", complete_var=COMPLETION_VARIABLE, shell=shell))
