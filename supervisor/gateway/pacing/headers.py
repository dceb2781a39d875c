"""Reads the limits that a provider announces in a reply's headers."""

import math
import re
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

_NAMES = {
    **{
        kind: f"anthropic-ratelimit-{kind}-{{}}"
        for kind in ("requests", "tokens", "input-tokens", "output-tokens")
    },
    **{f"x-{kind}": f"x-ratelimit-{{}}-{kind}" for kind in ("requests", "tokens", "project-tokens")},
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h)"
_DAY = 86_400
#: `Date` counts whole seconds and is stamped before the reply travels, so a smaller gap proves nothing.
_CLOCK_SLACK = 3


class Reading(NamedTuple):
    """One quota, as it stood when the provider took the request."""

    name: str
    limit: float
    remaining: float
    #: Seconds until it is whole again.
    reset: float


def read_limits(headers: Mapping[str, str], wall_time: float) -> list[Reading]:
    """The quotas that the headers announce, less those that are incomplete or make no sense."""
    readings = []
    for name, pattern in _NAMES.items():
        try:
            limit = float(headers[pattern.format("limit")])
            remaining = float(headers[pattern.format("remaining")])
            reset = _seconds(headers[pattern.format("reset")], _provider_time(headers, wall_time))
        except (KeyError, ValueError, OverflowError):
            continue
        if 1 <= limit < math.inf and 0 <= remaining <= limit and 0 <= reset <= _DAY:
            readings.append(Reading(name, limit, remaining, reset))
    return readings


def _provider_time(headers: Mapping[str, str], wall_time: float) -> float:
    try:
        theirs = parsedate_to_datetime(headers["date"]).timestamp()
    except (KeyError, ValueError, OverflowError):
        return wall_time
    return theirs if abs(theirs - wall_time) > _CLOCK_SLACK else wall_time


def _seconds(text: str, wall_time: float) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if "T" in text:
        return max(0.0, datetime.fromisoformat(text).timestamp() - wall_time)
    return float(text)
