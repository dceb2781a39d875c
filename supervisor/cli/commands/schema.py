"""`supervise schema`"""

from typing import Annotated

import typer

from boundary.problems import suggest
from supervisor.config.schemas import FILES, schema_text
from supervisor.errors import SuperviseError


def command(
    file: Annotated[
        str, typer.Argument(metavar="|".join(FILES), help="Which file.", autocompletion=lambda: list(FILES))
    ],
) -> None:
    """Print the JSON Schema of ownership.yaml or tasks.yaml."""
    name = file.removesuffix(".yaml")
    if name not in FILES:
        raise SuperviseError(f"there is no schema for '{file}'", suggest(name, FILES))
    print(schema_text(name), end="")
