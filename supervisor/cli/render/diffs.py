"""Printing a patch in colour, piece by piece, so that neither its size nor a line's length costs memory."""

import contextlib
import sys
from collections.abc import Generator

from supervisor.cli.render.output import painted, uses_colour
from supervisor.cli.streams import has_reader

_STYLES = (("diff ", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_LONGEST_MARK = max(len(mark) for mark, _ in _STYLES)


def say_diff(patch: Generator[str, None, None]) -> None:
    """Prints the pieces that `git.entries.patch` gives, and stops early if nobody reads them."""
    colour = uses_colour(sys.stdout)
    style: str | None = None  # of the line that is half printed, if there is one
    rest = ""  # the start of a line, while it is too short to tell the style

    def paint(text: str) -> str:
        return painted((text, _style_of(text) if colour and style is None else style or ""), colour)

    with contextlib.closing(patch):
        for piece in patch:
            *lines, rest = (rest + piece).split("\n")
            printed = []
            for line in lines:
                printed.append(paint(line) + "\n")
                style = None
            if len(rest) >= _LONGEST_MARK:
                style = _style_of(rest) if style is None else style
                printed.append(paint(rest))
                rest = ""
            print("".join(printed), end="", flush=True)
            if not has_reader(sys.stdout):
                return
    if rest or style is not None:
        print(paint(rest), flush=True)


def _style_of(line: str) -> str:
    return next((style for mark, style in _STYLES if line.startswith(mark)), "")
