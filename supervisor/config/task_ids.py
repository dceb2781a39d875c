"""A short, readable id for a task that was given none, in whatever script its prompt is."""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable

from supervisor.config.spelling import width_of

_MOST_WORDS = 3
_WIDEST = 24  # columns
_FILLER = re.compile("a|an|the|to|of|in|on|for|and|or|with|from|by|at|is|it|this|that|please")


def new_id(prompt: str, script: str | None, is_taken: Callable[[str], bool]) -> str:
    stem = _stem(prompt.strip().partition("\n")[0]) or _stem(_program(script or "")) or "task"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not is_taken(name))


def _program(script: str) -> str:
    """An id goes into the history, and the rest of a command may hold a secret."""
    found = re.match(r"\s*([\w./-]+)(\s|$)", script)
    return os.path.basename(found[1]) if found else ""


def _stem(line: str) -> str:
    text = unicodedata.normalize("NFC", line.lower())
    runs = itertools.groupby(text, lambda char: unicodedata.category(char)[0] in "LMN")
    words = ["".join(chars) for are_letters, chars in runs if are_letters]
    telling = [word for word in words if not _FILLER.fullmatch(word)]
    first, *rest = telling[:_MOST_WORDS] or words[:1] or [""]
    while rest and width_of("-".join([first, *rest])) > _WIDEST:
        rest.pop()
    first = first[: 2 * _WIDEST]
    while width_of(first) > _WIDEST:  # some scripts have no spaces
        first = first[:-1]
    return "-".join([first, *rest])
