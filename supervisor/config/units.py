"""Durations, dollars and tokens as people write them."""

import re

from boundary.durations import NUMBER
from boundary.durations import Duration as Duration
from boundary.problems import BadValue


class Dollars(float):
    @classmethod
    def parse(cls, text: str) -> "Dollars":
        if not re.fullmatch(rf"\$?{NUMBER}", text):
            raise BadValue(f"'{text}' is not an amount of dollars", "write it like 20 or 0.50")
        return cls(text.lstrip("$"))


class Tokens(int):
    @classmethod
    def parse(cls, text: str) -> "Tokens":
        if not (found := re.fullmatch(r"([0-9][0-9_]{0,17}(?:\.[0-9]{1,6}(?=[kKmM]))?)([kKmM]?)", text)):
            raise BadValue(f"'{text}' is not a number of tokens", "write it like 50000, 200k or 1.5M")
        return cls(round(float(found[1].replace("_", "")) * {"": 1, "k": 1e3, "m": 1e6}[found[2].lower()]))


def format_duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}".removesuffix(".0") + "s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s".removesuffix("00s") if minutes else f"{rest}s"
    return f"{minutes // 60}h{minutes % 60:02}m".removesuffix("00m")
