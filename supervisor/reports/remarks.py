"""One sentence of an account, in a form that the terminal, the JSON and the page can each show."""

import shlex
from typing import Literal, NamedTuple


class Remark(NamedTuple):
    text: str
    #: What the text leads to, for the user to paste. Words in capitals are theirs to fill in.
    command: str | None = None
    #: The words before `text`, which are to catch the eye.
    lead: str = ""
    tone: Literal["bad", "warning"] | None = None
    #: Whether it belongs on one line with the remark before it.
    follows: bool = False

    def document(self) -> dict[str, str | None]:
        return {"text": self.lead + self.text, "command": self.command, "tone": self.tone}


def argument(text: str) -> str:
    """For a command that the user may paste."""
    return f"-- {shlex.quote(text)}" if text.startswith("-") else shlex.quote(text)


def task_argument(task: str, run: str | None) -> str:
    """A bare name means the newest task of that name, so one of an older run needs its `run`."""
    return f"--run {run} {argument(task)}" if run else argument(task)


def one_line(text: str) -> str:
    first, _, rest = text.partition("\n")
    return f"{first.rstrip()} …" if rest else first
