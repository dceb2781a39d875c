"""Lengths of time as people write them."""

import re

from boundary.problems import BadValue

NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(rf"({NUMBER}) ?(ms|s|m|h|d) ?")


class Duration(float):
    """A length of time, in seconds."""

    @classmethod
    def parse(cls, text: str) -> "Duration":
        if re.fullmatch(NUMBER, text):
            return cls(text)
        if not text or _PART.sub("", text):
            raise BadValue(f"'{text}' is not a length of time", "write it like 90s, 30m or 1h30m")
        return cls(sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text)))
