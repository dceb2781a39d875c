"""Whether a version satisfies a range, by the rules of npm and of Cargo."""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"(\d{1,18}|[xX*])"
_VERSION = rf"v?{_NUMBER}(?:\.{_NUMBER})?(?:\.{_NUMBER})?(?:-([\w.-]{{1,200}}))?(?:\+[\w.-]+)?"
_COMPARATOR = re.compile(rf"(<=|>=|<|>|=|\^|~>?)?{_VERSION}", re.ASCII)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


class Version(NamedTuple):
    """Tuples compare as versions do."""

    numbers: tuple[int, ...]
    released: bool = True
    tags: tuple[tuple[bool, int, str], ...] = ()


def _read(text: str) -> tuple[str | None, Version] | None:
    match = _COMPARATOR.fullmatch(text)
    if not match:
        return None
    numbers = []
    for part in match.group(2, 3, 4):
        if not (part and part.isdigit()):
            break
        numbers.append(int(part))
    words = match[5].split(".") if match[5] else []
    tags = tuple((False, int(word), "") if word.isdigit() else (True, 0, word) for word in words)
    sign = match[1] or ("=" if any(part in ("x", "X", "*") for part in match.group(2, 3, 4)) else None)
    return sign, Version(tuple(numbers), not tags, tags)


def parse_version(text: str | None) -> Version | None:
    read = _read(text or "")
    return read[1] if read and len(read[1].numbers) == 3 else None


@lru_cache(maxsize=4096)
def satisfies(version: str | None, wanted: str, bare: str = "=") -> bool:
    """`bare` is the operator that a plain version implies: '=' for npm, '^' for Cargo."""
    if wanted.strip() in ("", "*"):
        return True
    have = parse_version(version)
    return have is not None and any(_within(have, option, bare) for option in wanted.split("||"))


def intersects(first: str, second: str) -> bool:
    """Whether two npm ranges share a version. If so, the lowest one is at a bound or just above it."""
    if not re.match(r"\s*(?:[<>=^~*\d]|v\d|[xX]?\Z)", second):
        return False  # a protocol or a tag
    versions = ["0.0.0"]
    for match in re.finditer(_VERSION, f"{first} {second}"[:1000]):
        a, b, c = (int(part) if part and part.isdecimal() else 0 for part in match.group(1, 2, 3))
        versions += [match[0], f"{a}.{b}.{c}", f"{a}.{b}.{c + 1}", f"{a}.{b + 1}.0", f"{a + 1}.0.0"]
    return any(satisfies(version, first) and satisfies(version, second) for version in versions)


def _within(have: Version, wanted: str, bare: str) -> bool:
    wanted = re.sub(r"\A\s*(\S+)\s+-\s+(\S+)", r">=\1 <=\2", wanted)
    comparators = [_read(word) for word in re.sub(r"([<>=^~])\s+", r"\1", wanted).replace(",", " ").split()]
    bounds = [comparator for comparator in comparators if comparator]
    if len(bounds) < len(comparators):
        return False
    # A pre-release counts only for a range that names a pre-release of the same version.
    if not have.released and not any(not v.released and v.numbers == have.numbers for _, v in bounds):
        return False
    return all(_holds(have, sign or bare, bound) for sign, bound in bounds)


def _holds(have: Version, sign: str, bound: Version) -> bool:
    given = len(bound.numbers)
    if sign in _ORDER:
        return bool(_ORDER[sign](have, bound) if given == 3 else _ORDER[sign](have[0][:given], bound[0]))
    if sign == "^":
        fixed = next((index + 1 for index, number in enumerate(bound.numbers) if number), given)
    else:
        fixed = min(given, 2)
    return have.numbers[:fixed] == bound.numbers[:fixed] and have >= bound
