import random
from fnmatch import fnmatchcase
from itertools import product

import pytest

from boundary.patterns import Pattern, PatternIndex
from boundary.problems import BadValue

NAMES = ["a", "b", "ab"]
PATHS = ["/".join(names) for depth in (1, 2, 3, 4) for names in product(NAMES, repeat=depth)]


def random_pattern(rng):
    return Pattern.parse("/".join(rng.choices([*NAMES, "*", "?", "a*", "*b", "**"], k=rng.randint(1, 3))))


def plainly_matches(globs, names):
    if not globs:
        return True
    if globs[0] == "**":
        return any(plainly_matches(globs[1:], names[skip:]) for skip in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], globs[0]) and plainly_matches(globs[1:], names[1:])


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src", "src src/a/b", "src2 x/src"),
        ("./src/", "src/a", "a"),
        ("/src", "src/a", "x/src"),
        (".", "a a/b", ""),
        ("*.md", "a.md .md", "docs/a.md"),
        ("**/*.md", "a.md docs/x/a.md", "a.mdx"),
        ("app/[id]", "app/[id]/page", "app/i"),
        ("caf\u00e9", "cafe\u0301/menu", "cafe"),
    ],
)
def test_matching(pattern, inside, outside):
    assert list(filter(Pattern.parse(pattern).matches, f"{inside} {outside}".split())) == inside.split()


@pytest.mark.parametrize("text", ["", "!a", "{a,b}", "a/../b", "a\\b", "a**", "a\nb"])
def test_a_refusal_says_what_to_write(text):
    with pytest.raises(BadValue) as refusal:
        Pattern.parse(text)
    assert refusal.value.hint


@pytest.mark.parametrize("path", ["!a", "a/{b}", "a*", "a/**", "a\\b", "a\nb", "caf\udce9", " "])
def test_every_real_path_has_a_pattern(path):
    assert Pattern.for_path(path).matches(path)


@pytest.mark.parametrize("seed", range(20))
def test_patterns_agree_with_trying_every_path(seed):
    rng = random.Random(seed)
    patterns = [random_pattern(rng) for _ in range(12)]
    matched = {pattern: set(filter(pattern.matches, PATHS)) for pattern in patterns}
    for pattern in patterns:
        assert matched[pattern] == {p for p in PATHS if plainly_matches(pattern.segments, p.split("/"))}
    for a, b in product(patterns, repeat=2):
        assert a.overlaps(b) == b.overlaps(a)
        assert a.overlaps(b) or not matched[a] & matched[b], (a, b)
        assert not a.covers(b) or matched[b] <= matched[a], (a, b)
    index = PatternIndex((pattern, None) for pattern in patterns)
    for path in PATHS:
        found = [pattern for pattern, _ in index.matching(path)]
        assert set(found) == {pattern for pattern in patterns if path in matched[pattern]}
        assert found == sorted(found, key=lambda pattern: -pattern.rank)


@pytest.mark.parametrize(("a", "b"), [("a", "ab"), ("a/*/x", "a/*/y"), ("**/*.py", "**/*.js"), ("a*", "b*")])
def test_patterns_that_cannot_meet(a, b):
    assert not Pattern.parse(a).overlaps(Pattern.parse(b))
