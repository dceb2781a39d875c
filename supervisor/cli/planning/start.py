"""Checks the options, and has git list the working tree while the rest is imported."""

import gc
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from supervisor.errors import SuperviseError
from supervisor.git.listing import Listing
from supervisor.git.repository import Repository

SHAPES: dict[str | None, Literal["mermaid", "dot"]] = {"mermaid": "mermaid", "dot": "dot"}
#: The options that take no value, in the order of their fields.
SWITCHES = ("--write", "--check", "--json", "--no-imports", "--codeowners")


class Options(NamedTuple):
    write: bool
    check: bool
    as_json: bool
    no_imports: bool
    codeowners: bool
    split: Sequence[Path] = ()
    graph: str | None = None


def only_switches(arguments: list[str]) -> Options | None:
    """The options, unless the arguments need a real parser."""
    if not set(arguments).issubset(SWITCHES):
        return None
    write, check, as_json, no_imports, codeowners = (switch in arguments for switch in SWITCHES)
    return Options(write, check, as_json, no_imports, codeowners)


def plan(options: Options) -> int:
    """Runs the command, and returns its exit code."""
    write, check, as_json, _, codeowners, split, graph = options
    gc.disable()  # all that is made here lives until the command ends
    for clash, message, hint in (
        (write and check, "--write and --check exclude each other", "keep one"),
        (codeowners and split, "--codeowners and --split exclude each other", "keep one"),
        (graph and (as_json or check), "--graph prints nothing else", "leave out --json and --check"),
        (graph is not None and graph not in SHAPES, f"--graph cannot be '{graph}'", "write mermaid or dot"),
    ):
        if clash:
            raise SuperviseError(message, hint)
    repo = Repository.find()
    with closing(Listing(repo.git, with_ignored=True)) as listing:
        import_module("boundary.problems")  # the first of the slow imports, while git reads the index
        listing.begin_walking()
        from supervisor.cli.planning.answer import answer

        status = answer(repo, listing, options)
    gc.freeze()  # spares the collection at exit
    return status
