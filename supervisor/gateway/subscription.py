"""What the `anthropic-ratelimit-unified-*` headers say of a Claude subscription's usage limits."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_PREFIX = "anthropic-ratelimit-unified-"
#: The status as a whole, or that of one window, such as `5h` or `7d`. Overage is only a way past those.
_STATUS = re.compile(rf"{_PREFIX}(?:(\d+[hd]\w{{0,12}})-)?status")


class Window(NamedTuple):
    #: Empty for the subscription as a whole.
    name: str
    #: When it starts anew, in seconds since the epoch.
    reset: float | None

    def __str__(self) -> str:
        return f"the subscription's {self.name or 'usage'} limit"


def window_with(status: str, headers: Mapping[str, str]) -> Window | None:
    """Of the windows with this status, the one that lasts longest. Header names are lower case."""
    names = (
        found[1] or "" for name in headers if (found := _STATUS.fullmatch(name)) and headers[name] == status
    )
    windows = [Window(name, _reset(headers, name)) for name in names]
    return max(windows, key=lambda window: (window.reset or 0, window.name), default=None)


def _reset(headers: Mapping[str, str], window: str) -> float | None:
    try:
        reset = float(headers[f"{_PREFIX}{window}{'-' if window else ''}reset"])
    except (KeyError, ValueError):
        return None
    return reset if 0 < reset < 2**33 else None
