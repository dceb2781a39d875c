"""Mistakes in a user's input, as data, so that all of them can be reported at once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from boundary.words import abridged

_LIST_WIDTH = 240


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    message: str
    hint: str | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}"


class InvalidInput(Exception):
    """Every mistake that was found, by file and line."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda p: (p.file, p.line or 0))
        super().__init__("\n".join(map(str, self.problems)))


class BadValue(ValueError):
    """One wrong value, raised by code that does not know where the value was written."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def at(self, file: str, line: int | None = None) -> Problem:
        return Problem(file, line, self.message, self.hint)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for a name that is not among `choices`."""
    import difflib

    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean '{close[0]}'?"
    if not known:
        return "none is defined"
    # People shorten long names, as in 'api' for 'acme-api'.
    if longer := [name for name in known if word in re.split(r"[-_/.]", name)]:
        return f"did you mean {abridged((repr(name) for name in longer), 3)}?"
    # Cut by width, so that a list of short names, such as a file's keys, is whole.
    widths = accumulate(len(name) + 2 for name in known)
    return "choose from: " + abridged(known, max(1, sum(width <= _LIST_WIDTH for width in widths)))
