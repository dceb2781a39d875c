"""Path patterns: matching one path, and telling whether two patterns could share one.

These are not gitignore lines: brackets must be literal, and scheduling must know whether two could overlap.
The two ways to store an accented letter match each other.
"""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Generic, TypeVar

from boundary.problems import BadValue

T = TypeVar("T")

_WILDCARD = re.compile(r"[*?]")
_PLAIN = re.compile(r"[\w@][\w.@-]*(?:/[\w@][\w.@-]*)*", re.ASCII)
_FILE_GLOB = re.compile(r".*\*.*\.\w+")
_EXTENSION = re.compile(r"\.(\w+)")
_REFUSALS = (
    (r"\A\s*\Z", "is empty", "write '.' for the whole repository"),
    (r"[\x00-\x1f\x7f]", "holds a control character", "write one pattern per list entry"),
    (r"\A!", "starts with '!'", "list it without '!' under 'except' (an owner) or 'protect' (a task)"),
    (r"[{}]", "has braces", "write one pattern per alternative, or '?' for a brace in a name"),
    (r"(\A|/)\.\.(/|\Z)", "has '..'", "write the path from the repository's root"),
    (r"\\", "has a backslash", "separate directories with '/'; brackets need no escape"),
    (r"[^/]\*\*|\*\*[^/]", "has '**' inside a name", "write '**' between slashes, as in 'src/**/*.py'"),
)
_REFUSED = re.compile("|".join(expression for expression, _, _ in _REFUSALS))


def canonical(path: str) -> str:
    """One spelling for names that look alike: editors and disks differ on how they store accents."""
    return path if path.isascii() else unicodedata.normalize("NFC", path)


def lineage(path: str) -> Iterator[str]:
    """`path`, then each directory above it, ending with '' for the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def nearest(path: str, directories: Container[str]) -> str | None:
    """The first of the path's lineage that is among the directories."""
    return next((above for above in lineage(path) if above in directories), None)


class Pattern:
    """A path or glob, and all below it. `*` and `?` stay in one directory; `**` crosses them."""

    def __init__(self, segments: Sequence[str]) -> None:
        self.segments = tuple(segments)
        self.text = "/".join(segments) or "."
        wildcard = _WILDCARD.search(self.text)
        self.is_literal = wildcard is None
        self._head = head = self.text[: wildcard.start()] if wildcard else self.text if segments else ""
        #: The length of the literal prefix, by which owners' claims rank.
        self.rank = len(head.rstrip("/"))
        #: The deepest literal path that holds every match; '' for the root.
        self.anchor = head.rpartition("/")[0] if wildcard else head
        #: For the likes of '*.py', what follows the last dot; otherwise ''.
        self.extension = (
            self.text.rpartition(".")[2] if wildcard and _FILE_GLOB.fullmatch(segments[-1]) else ""
        )

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        if _REFUSED.search(text):
            _, fault, hint = next(refusal for refusal in _REFUSALS if re.search(refusal[0], text))
            raise BadValue(f"the pattern {text!r} {fault}", hint)
        segments = [segment for segment in canonical(text).split("/") if segment not in ("", ".")]
        while segments and segments[-1] == "**":
            segments.pop()
        return cls(segments)

    @classmethod
    def for_path(cls, path: str) -> "Pattern":
        """A pattern for a real path. A character that patterns cannot spell becomes '?'."""
        if _PLAIN.fullmatch(path):
            return cls(path.split("/"))
        return cls.parse(re.sub(r"\A!|\A\s+\Z|[\x00-\x1f\x7f{}\\*\udc80-\udcff]", "?", path) or ".")

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Pattern({self.text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        parts = ("(?:[^/]+/)*" if s == "**" else _segment_expression(s) + "/" for s in self.segments)
        return re.compile("".join(parts))

    def matches(self, path: str) -> bool:
        path = canonical(path)
        if self.is_literal:
            return not self.anchor or path == self.anchor or path.startswith(self.anchor + "/")
        return self._expression.match(path + "/") is not None

    def covers(self, other: "Pattern") -> bool:
        """Whether every match of `other` is surely a match of this pattern. In doubt, no."""
        if self.segments == other.segments[: len(self.segments)]:
            return True
        return self.matches(other.anchor) if other.anchor else self.text == "*"

    def overlaps(self, other: "Pattern") -> bool:
        """Whether some path could match both."""
        if not (self._head.startswith(other._head) or other._head.startswith(self._head)):
            return False
        if self.is_literal and other.is_literal:
            return self.matches(other.anchor) or other.matches(self.anchor)
        # '**/*.py' and '**/*.js' share only the likes of 'a.py/b.js', which nobody means.
        below = () if self.extension and other.extension else ("**",)
        return _intersect(self.segments + below, other.segments + below, "**")


def _segment_expression(segment: str) -> str:
    return with_stars([re.escape(piece).replace(r"\?", "[^/]") for piece in segment.split("*")])


def with_stars(pieces: Sequence[str]) -> str:
    """An expression for one segment: these expressions, with a '*' between each two."""
    first, *rest = pieces
    # Atomic groups keep a pattern with many stars from backtracking without end.
    middle = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1])
    return first + middle + ("[^/]*" + rest[-1] if rest else "")


def _intersect(a: Sequence[str], b: Sequence[str], star: str) -> bool:
    """Whether two globs share a match: over segments for '**', over characters for '*'."""

    def alike(x: str, y: str) -> bool:
        return x == y or (_intersect(x, y, "*") if star == "**" else "?" in (x, y))

    @cache
    def meet(i: int, j: int) -> bool:
        x, y = a[i] if i < len(a) else None, b[j] if j < len(b) else None
        if star in (x, y):
            return (x is not None and meet(i + 1, j)) or (y is not None and meet(i, j + 1))
        if x is None or y is None:
            return x is y
        return alike(x, y) and meet(i + 1, j + 1)

    return meet(0, 0)


class PatternIndex(Generic[T]):
    """Patterns by anchor and extension: a look-up costs a path's depth, not the number of patterns."""

    def __init__(self, entries: Iterable[tuple[Pattern, T]]) -> None:
        self._entries = list(entries)
        self._buckets: dict[str, dict[str, list[int]]] = {}
        for number, (pattern, _) in enumerate(self._entries):
            self._buckets.setdefault(pattern.anchor, {}).setdefault(pattern.extension, []).append(number)
        self._extensions = frozenset(pattern.extension for pattern, _ in self._entries) - {""}
        #: The candidates, and whether all are literal and so match whatever the directory holds.
        self._known: dict[object, tuple[Sequence[tuple[Pattern, T]], bool]] = {}

    def matching(self, path: str) -> Sequence[tuple[Pattern, T]]:
        """The entries whose pattern matches `path`, longest literal prefix first."""
        if not path.isascii():
            path = canonical(path)
        directory = path if path in self._buckets else path.rpartition("/")[0]
        extensions = self._extensions and self._extensions.intersection(_EXTENSION.findall(path))
        key = (directory, extensions) if extensions else directory
        known = self._known.get(key)
        if known is None:
            found = []
            for bucket in filter(None, map(self._buckets.get, lineage(directory))):
                numbers = (number for extension in ("", *extensions) for number in bucket.get(extension, ()))
                found += [self._entries[number] for number in sorted(numbers)]
            found.sort(key=lambda entry: -entry[0].rank)
            known = self._known[key] = tuple(found), all(p.is_literal for p, _ in found)
        candidates, literal = known
        return candidates if literal else [e for e in candidates if e[0].is_literal or e[0].matches(path)]


class PatternSet:
    """A list of patterns, of which any may match."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self.patterns = tuple(patterns)
        self._index = PatternIndex((pattern, None) for pattern in self.patterns)
        # Most paths start like none of a few patterns, which is quick to see.
        anchors = {pattern.anchor for pattern in self.patterns}
        self._starts = tuple(anchors) if len(anchors) <= 64 else ("",)

    def __iter__(self) -> Iterator[Pattern]:
        return iter(self.patterns)

    def __len__(self) -> int:
        return len(self.patterns)

    def __contains__(self, path: str) -> bool:
        if path.isascii() and not path.startswith(self._starts):
            return False
        return bool(self._index.matching(path))
