"""Keeping the credentials of this process's environment out of what a child is recorded to have said."""

import os
import re
from functools import cache

_NAME = re.compile(r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
#: A shorter value is more likely to be an ordinary word.
_SHORTEST = 8


def conceal(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, "…")
    return text


@cache
def _secrets() -> list[str]:
    values = (value for name, value in os.environ.items() if _NAME.search(name) and len(value) >= _SHORTEST)
    return sorted(values, key=len, reverse=True)
