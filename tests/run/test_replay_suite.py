"""The benchmarks' replay of a history, on one whose outcome is known."""

import pytest

from benchmarks.harness import WrongResult, temporary_bench
from benchmarks.replay.batch import rounds
from benchmarks.suites.replay import replay
from tests.plan.test_history import history


def test_rounds_are_the_longest_chain_of_attempts():
    assert rounds([0, 0.1, 0.9], seconds=1) == 1
    assert rounds([0, 0.1, 1.2, 1.3, 2.5], seconds=1) == 3


@pytest.mark.slow
def test_a_change_that_strays_does_not_land_and_the_clone_is_only_read(sandbox):
    sandbox.commit({"package.json": '{"name": "app"}', "index.js": "", ".npmrc": ""})
    changes = [{f"{number}.js": "1"} for number in range(16)]
    for number in range(0, 16, 4):
        changes[number][".npmrc"] = str(number)
    history(sandbox, changes)
    before = sandbox.git("count-objects", "-v"), sandbox.git("for-each-ref")
    with temporary_bench() as bench:
        (row,) = replay(bench, [sandbox.repo], 2, ["owner"], seconds=0)
        with pytest.raises(WrongResult, match="is no git repository"):
            list(replay(bench, [sandbox.outside], 2, ["owner"], seconds=0))
    assert "12 land | 16 changes | 75%" in str(row)
    assert (sandbox.git("count-objects", "-v"), sandbox.git("for-each-ref")) == before
