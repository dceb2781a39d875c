"""Whether a version satisfies a range, by the rules of npm and of Cargo.

node-semver does the matching, since it agrees with npm's own where semantic-version does not. Cargo's ranges
are rewritten as npm's. Whether two ranges intersect is our code, as the port lacks it.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"(\d{1,18}|[xX*])"
_VERSION = rf"v?{_NUMBER}(?:\.{_NUMBER})?(?:\.{_NUMBER})?(?:-([\w.-]{{1,200}}))?(?:\+[\w.-]+)?"
_MAX_LENGTH = 1000


class Version(NamedTuple):
    """A version as a tuple that compares as versions do."""

    numbers: tuple[int, ...]
    released: bool = True
    tags: tuple[tuple[bool, int, str], ...] = ()


def parse_version(text: str | None) -> Version | None:
    import nodesemver

    if not (read := nodesemver.parse((text or "")[:_MAX_LENGTH], loose=True)):
        return None
    tags = tuple((False, tag, "") if isinstance(tag, int) else (True, 0, tag) for tag in read.prerelease)
    return Version((read.major, read.minor, read.patch), not tags, tags)


@lru_cache(maxsize=4096)
def satisfies(version: str | None, wanted: str, bare: str = "=") -> bool:
    """Whether the version is in the range. A plain version implies `bare`: '=' for npm, '^' for Cargo."""
    if wanted.strip() in ("", "*"):
        return True
    if not version or len(wanted) > _MAX_LENGTH:
        return False
    import nodesemver

    if bare != "=":
        parts = map(str.strip, wanted.split(","))
        wanted = " ".join(bare + part if re.fullmatch(r"[\d.]+([-+].*)?", part) else part for part in parts)
    try:
        return bool(nodesemver.satisfies(version, wanted))
    except ValueError:
        return False


def intersects(first: str, second: str) -> bool:
    """Whether two npm ranges share a version. If so, the lowest one is at a bound or just above it."""
    if not re.match(r"\s*(?:[<>=^~*\d]|v\d|[xX]?\Z)", second):
        return False  # a protocol or a tag
    versions = ["0.0.0"]
    for match in re.finditer(_VERSION, f"{first} {second}"[:_MAX_LENGTH]):
        a, b, c = (int(part) if part and part.isdecimal() else 0 for part in match.group(1, 2, 3))
        versions += [match[0], f"{a}.{b}.{c}", f"{a}.{b}.{c + 1}", f"{a}.{b + 1}.0", f"{a + 1}.0.0"]
    return any(satisfies(version, first) and satisfies(version, second) for version in versions)
