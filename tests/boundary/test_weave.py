import random
from itertools import permutations

import pytest

from boundary.weave import Weave, adds_markers


def land(base, versions, order):
    """Each version was made from `base`; its index is its task's rank."""
    weave, current = Weave(), base
    for rank in order:
        if current is not None:
            current = weave.merge(base, current, versions[rank], rank)
    return current


@pytest.mark.parametrize(
    ("base", "versions", "merged"),
    [
        ("a {\n}\n", ["a {\n}\nb {\n}\n", "a {\n}\nc {\n}\n"], "a {\n}\nb {\n}\nc {\n}\n"),
        ("@r\nz\n", ["@r\nx\n@r\nz\n", "y\n@r\nz\n", "@r\nw\n@r\nz\n"], "@r\nx\ny\n@r\nw\n@r\nz\n"),
        ("a", ["a\nb", "a\nc"], "a\nb\nc"),
        ("a", ["a\r\nb", "a\r\nc\r\n"], "a\r\nb\r\nc\r\n"),
        ("", ["# A\nx\n", "# A\ny\n"], "# A\nx\n# A\ny\n"),
        ("a\n", ["a\nx\n", "a\ny\n", "a\ny\n"], "a\nx\ny\n"),
        ("a\nb\nc\n", ["A\nb\nc\n", "a\nb\n"], "A\nb\n"),
        ("a\nb\nc\n", ["A\nb\nc\n", "A\nb\nc\nd\n"], "A\nb\nc\nd\n"),
        ("a\nb\n", ["A\nb\n", "Z\nb\n"], None),
        ("a\nb\n", ["A\nb\n", "a\nB\n"], None),
        ("a\nb\nc\n", ["a\nx\nb\nc\n", "c\n"], None),
        ("a\0\n", ["a\0\nx\n", "a\0\ny\n"], None),
    ],
)
def test_the_result_is_the_same_in_any_landing_order(base, versions, merged):
    for order in permutations(range(len(versions))):
        result = land(base.encode(), [version.encode() for version in versions], order)
        assert result == (merged and merged.encode()), order


def block(rng, name):
    """Most of its lines are in other blocks too."""
    body = rng.choices(["  pass", "  }", "", "  return"], k=rng.randrange(4))
    return [*rng.choice([[], ["@entry"], ["@entry", "@slow"]]), f"{name} {{", *body, "}"]


@pytest.mark.parametrize("seed", range(4))
def test_insertions_stay_whole_and_in_task_order(seed):
    rng = random.Random(seed)
    for case in range(80):
        ending, closed = rng.choice(["\n", "\r\n"]), rng.random() < 0.7
        old = [block(rng, f"old{n}") for n in range(rng.randrange(5))]
        places = range(len(old) + 1)
        tasks = [
            {place: block(rng, f"new{rank}.{place}") for place in rng.choices(places, k=rng.randint(1, 2))}
            for rank in range(rng.randint(2, 5))
        ]

        def text(chosen, old=old, ending=ending, closed=closed):
            lines = []
            for place, kept in enumerate([*old, []]):
                lines += [line for task in chosen for line in task.get(place, [])] + kept
            return (ending.join(lines) + ending * (closed and bool(lines))).encode()

        order = rng.sample(range(len(tasks)), len(tasks))
        assert land(text([]), [text([task]) for task in tasks], order) == text(tasks), case

        # Now each starts from some earlier tip.
        weave, tip = Weave(), text([])
        for landed, rank in enumerate(order):
            seen = sorted(order[: rng.randint(0, landed)])
            base, own = (text([tasks[r] for r in ranks]) for ranks in (seen, sorted([*seen, rank])))
            tip = weave.merge(base, tip, own, rank)
            for inserted in (lines for r in order[: landed + 1] for lines in tasks[r].values()):
                assert ending.join(inserted).encode() in tip, case
            if tip != text([tasks[r] for r in sorted(order[: landed + 1])]):
                break


def test_any_edits_merge_without_losing_or_inventing_a_line():
    rng, outcomes = random.Random(0), set()
    for _ in range(600):
        base = [b"%d\n" % n for n in range(rng.randrange(1, 14))]
        versions = []
        for rank in range(3):
            start = rng.randrange(len(base) + 1)
            new = [b"t%d.%d\n" % (rank, n) for n in range(rng.randrange(3))]
            versions.append(base[:start] + new + base[start + rng.randrange(3) :])
        merged = land(b"".join(base), [b"".join(v) for v in versions], rng.sample(range(3), 3))
        outcomes.add(merged is None)
        if merged is not None:
            lines = merged.splitlines(keepends=True)
            kept = set(base).intersection(*versions) | set().union(*versions) - set(base)
            assert sorted(lines) == sorted(kept)
            for version in versions:
                assert [x for x in lines if x in version] == [x for x in version if x in kept]
    assert outcomes == {True, False}


def test_tasks_that_started_from_different_tips_keep_their_order():
    weave = Weave()
    weave.record(b"}\n", b"}\n1 {\n}\n", 1)
    weave.record(b"}\n1 {\n}\n", b"}\n1 {\n}\n3 {\n}\n", 3)
    tip = weave.merge(b"}\n", b"}\n1 {\n}\n3 {\n}\n", b"}\n0 {\n}\n", 0)
    tip = weave.merge(b"}\n1 {\n}\n", tip, b"}\n1 {\n}\n2 {\n}\n", 2)
    assert tip == b"}\n0 {\n}\n1 {\n}\n2 {\n}\n3 {\n}\n"


def test_only_new_markers_count():
    marked = b"<<<<<<< ours\r\na\r\n=======\r\nb\r\n>>>>>>> theirs\r\n"
    assert adds_markers(b"", marked)
    assert adds_markers(marked, marked * 2)
    assert not adds_markers(marked, marked + b"Changes\n=======\n")
