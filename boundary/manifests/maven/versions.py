"""Maven's order of versions, and its ranges."""

import re
from itertools import zip_longest

#: Before a release come these, and after it `sp`, any other word, and numbers.
_EARLY = {"alpha": -5, "a": -5, "beta": -4, "b": -4, "milestone": -3, "m": -3, "rc": -2, "cr": -2}
_RANKS = _EARLY | {"snapshot": -1, "ga": 0, "final": 0, "release": 0, "sp": 1}
_RELEASE, _WORD, _NUMBER = (0, 0, ""), 2, 3
_RANGE = re.compile(r"([\[(])([^\[\](),]*)(?:,([^\[\](),]*))?([\])])")


def _parts(version: str) -> list[tuple[int, int, str]]:
    parts: list[tuple[int, int, str]] = []
    for token in [*re.findall(r"[0-9]{1,18}|[a-z]+", version.lower()), "ga"]:
        if token.isdecimal():
            parts.append((_NUMBER, int(token), ""))
            continue
        while parts and parts[-1] in ((_NUMBER, 0, ""), _RELEASE):  # 1.0-rc is 1-rc
            parts.pop()
        parts.append((_RANKS[token], 0, "") if token in _RANKS else (_WORD, 0, token))
    return parts


def _compare(first: str, second: str) -> int:
    for ours, theirs in zip_longest(_parts(first), _parts(second), fillvalue=_RELEASE):
        if ours != theirs:
            return -1 if ours < theirs else 1
    return 0


def accepts(wanted: str, version: str) -> bool:
    """Whether a dependency on `wanted` can be met by a module at `version`."""
    if wanted in (version, "LATEST"):
        return True
    if not wanted.startswith(("[", "(")):
        return False
    for match in _RANGE.finditer(wanted.replace(" ", "")):
        opening, low, high, closing = match.groups()
        high = low if high is None else high
        above = not low or _compare(version, low) >= (0 if opening == "[" else 1)
        if above and (not high or _compare(high, version) >= (0 if closing == "]" else 1)):
            return True
    return False
