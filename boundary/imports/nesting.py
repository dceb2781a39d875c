"""Comments and strings in languages whose block comments nest."""

import re
from collections.abc import Iterator

_MARK = re.compile(rb"/\*|\*/")


def inert_spans(tokens: re.Pattern[bytes], data: bytes) -> Iterator[tuple[int, int]]:
    """Where each comment and string starts and ends.

    `tokens` matches each string and line comment whole, and only the `/*` of a block comment.
    """
    position = 0
    while token := tokens.search(data, position):
        position, depth = token.end(), int(token[0] == b"/*")
        while depth:
            mark = _MARK.search(data, position)
            position = mark.end() if mark else len(data)
            depth = depth + (1 if mark[0] == b"/*" else -1) if mark else 0
        yield token.start(), position
