"""The path patterns of GitLab's CODEOWNERS: what one matches, and what two have in common.

Unlike a pattern of .gitignore, a glob matches a file's whole path, and never a directory above it.
"""

import re
from functools import cache, lru_cache

from boundary.patterns import with_stars
from boundary.tree import below

#: The names from the root on. '**' stands for any number of directories, and is never last.
Glob = tuple[str, ...]

#: An escaped character, a range, or any other character.
_TOKEN = re.compile(r"\\.?|\[(?:\\.|[^\]\\])*\]|.", re.DOTALL)
_RANGE = re.compile(r"(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[\\]")
#: Two globs that are full of '**' have more ways to meet than are worth listing.
_MOST_IN_COMMON = 16
_MOST_NAMES = 100


def parse_glob(text: str) -> Glob:
    text = re.sub(r"\\\s+", " ", text).replace("\\/", "/")
    text = text[1:] if text.startswith("/") else f"**/{text}"
    *directories, name = text.split("/")
    if not name:
        directories.append("**")
    # Only '**/' crosses directories: anywhere else, two stars are as one.
    return _tidy((*(d if d == "**" else _one_star(d) for d in directories), _one_star(name or "*")))


def _one_star(name: str) -> str:
    return re.sub(r"(\\.)|(\*)+", r"\1\2", name)


def _tidy(glob: Glob) -> Glob:
    return tuple(name for i, name in enumerate(glob) if name != "**" or glob[i + 1] != "**")


def without_ranges(name: str) -> str:
    """The name with '?' for each range, which is the nearest that an owner's pattern can say."""
    return "".join("?" if len(token) > 1 and token[0] == "[" else token for token in _TOKEN.findall(name))


def matches(glob: Glob, path: str) -> bool:
    return _expression(glob).fullmatch(path) is not None


def matching(glob: Glob, ordered: list[str]) -> list[str]:
    """The paths of a sorted list that match."""
    plain = next((i for i, name in enumerate(glob) if _SPECIAL.search(name)), len(glob) - 1)
    # Looking for a piece of text first is many times quicker than the expression alone.
    needle = max(re.split(r"[*?/]|\\.?|\[.*", "/".join(glob[plain:])), key=len)
    fits = _expression(glob).fullmatch
    return [path for path in below(ordered, "/".join(glob[:plain])) if needle in path and fits(path)]


@lru_cache(maxsize=4096)
def _expression(glob: Glob) -> re.Pattern[str]:
    parts = ("(?:[^/]+/)*" if name == "**" else _name_expression(name) + "/" for name in glob)
    return re.compile("".join(parts).removesuffix("/"))


def _name_expression(name: str) -> str:
    pieces = [""]
    for token in _TOKEN.findall(name):
        if token == "*":
            pieces.append("")
        elif token[0] == "[":
            pieces[-1] += _range_expression(token[1:-1]) if len(token) > 1 else "(?!)"
        else:
            pieces[-1] += "[^/]" if token == "?" else re.escape(token.removeprefix("\\"))
    return with_stars(pieces)


def _range_expression(inside: str) -> str:
    is_negated = inside.startswith(("!", "^"))
    listed = ""
    for start, end in _RANGE.findall(inside[is_negated:]):
        low, high = start[-1], (end or start)[-1]
        listed += re.escape(low) + "-" * (low < high) + re.escape(high) * (low != high)
    if is_negated:
        return f"[^/{listed}]"
    return f"(?!/)[{listed}]" if listed else "(?!)"


def in_common(a: Glob, b: Glob) -> list[Glob]:
    """Globs for paths that match both: `docs/**/*` and `**/*.md` give `docs/**/*.md`.

    Each matches only such paths. Some may be missing, as for `a?` and `?b`.
    """

    @cache
    def rest(i: int, j: int) -> list[Glob]:
        if i == len(a) or j == len(b):
            return [()] if (i, j) == (len(a), len(b)) else []
        x, y = a[i], b[j]
        if x == y == "**":
            found = [("**", *tail) for tail in (*rest(i + 1, j), *rest(i, j + 1)) if tail]
        elif x == "**":
            found = [*rest(i + 1, j), *((y, *tail) for tail in rest(i, j + 1))]
        elif y == "**":
            found = [*rest(i, j + 1), *((x, *tail) for tail in rest(i + 1, j))]
        else:
            name = _narrower(x, y) or _narrower(y, x) or _chained(x, y) or _chained(y, x)
            found = [(name, *tail) for tail in rest(i + 1, j + 1)] if name else []
        return sorted(dict.fromkeys(map(_tidy, found)), key=len)[:_MOST_IN_COMMON]

    return rest(0, 0) if len(a) + len(b) <= _MOST_NAMES else []


def _narrower(name: str, other: str) -> str | None:
    """`name`, if `other` matches all that it does."""
    if other in (name, "*"):
        return name
    # The wildcards of `name` pass for text here, which only a star of `other` is sure to cover.
    is_comparable = not _SPECIAL.search(name) or not re.search(r"[?\[\\]", name.replace("?", "") + other)
    return name if is_comparable and matches((other,), name) else None


def _chained(start: str, end: str) -> str | None:
    """`test_*` and `*.py` give `test_*.py`."""
    return start + end[1:] if _TOKEN.findall(start)[-1:] == ["*"] and end.startswith("*") else None
