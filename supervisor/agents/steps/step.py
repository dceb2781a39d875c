"""One thing that an agent said or did."""

from typing import Literal

import msgspec

Kind = Literal["said", "thought", "tool", "notice", "output"]


class Step(msgspec.Struct, omit_defaults=True):
    #: `output` is whatever is no event of a known program, as it was printed.
    #: A `notice` is an error, a word of the program's own, or a message to the agent.
    kind: Kind
    #: One line, for tools and notices. For a tool, what it was asked to do, as in "Edit src/app.py".
    title: str = ""
    #: For a tool, its input at length and what came of it. For a notice, all of it if the title is not.
    text: str = ""
    failed: bool = False
