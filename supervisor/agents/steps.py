"""An agent's log as steps that a person can read."""

from collections.abc import Iterable
from typing import Literal

import msgspec


class Step(msgspec.Struct, omit_defaults=True):
    #: `output` is whatever is no event of a known program, as it was printed.
    kind: Literal["said", "thought", "tool", "notice", "output"]
    #: One line. For a tool, what it was asked to do, as in "Edit src/app.py".
    title: str = ""
    #: For a tool, its input at length and what came of it.
    text: str = ""
    failed: bool = False


def steps_of(lines: Iterable[str]) -> list[Step]:
    """The lines have no endings or colour codes."""
    rows = list(lines)
    return [Step("output", text="\n".join(rows[at : at + 200])) for at in range(0, len(rows), 200)]


def as_lines(steps: Iterable[Step]) -> list[str]:
    """For a terminal."""
    return [line for step in steps for line in step.text.split("\n")]
