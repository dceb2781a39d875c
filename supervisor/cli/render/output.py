"""Writing to the terminal. Text from users and children stays text."""

import os
import re
import sys
from typing import TextIO

# Control characters, bidirectional overrides, and bytes that were not UTF-8.
_UNSAFE = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}

#: Plain text, or text with a style.
Span = str | tuple[str, str]


def printable(text: str) -> str:
    """One line that cannot move the cursor or pose as another line."""
    return (
        text
        if text.isprintable()
        else re.sub(_UNSAFE, lambda match: repr(match[0])[1:-1].replace("udc", "x"), text)
    )


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def uses_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def painted(span: Span, colour: bool) -> str:
    """The span as it is to be written: printable, and in its style if there is to be colour."""
    text, style = (span, "") if isinstance(span, str) else span
    text = printable(text)
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if colour and style else text


def say(*spans: Span, stream: TextIO | None = None) -> None:
    """Prints one line."""
    stream = stream or sys.stdout
    colour = uses_colour(stream)
    print("".join(painted(span, colour) for span in spans), file=stream, flush=True)


def warn(message: str) -> None:
    say(("warning: ", "yellow"), message, stream=sys.stderr)


def complain(message: str, hint: str | None = None) -> None:
    first, *rest = message.split("\n")
    say(("error: ", "red"), first, stream=sys.stderr)
    for line in rest:
        say("  ", line, stream=sys.stderr)
    if hint:
        say(("  hint: ", "cyan"), hint, stream=sys.stderr)


def print_json(document: object) -> None:
    import json  # the standard encoder, since it can spell a file name that is not UTF-8

    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_large_json(document: object) -> None:
    """As `print_json`, but several times as fast where the document is all ASCII."""
    import msgspec

    try:
        text = msgspec.json.format(msgspec.json.encode(document), indent=2 if sys.stdout.isatty() else 0)
    except UnicodeEncodeError:
        text = b""
    if text and text.isascii() and b"\x7f" not in text:
        sys.stdout.flush()
        sys.stdout.buffer.writelines((text, b"\n"))
        sys.stdout.buffer.flush()
    else:
        print_json(msgspec.to_builtins(document))
