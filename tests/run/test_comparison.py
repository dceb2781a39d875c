"""What `compare` may conclude from the records."""

import pytest

from supervisor.cli.render import compare_text
from supervisor.compare.analysis import Spread, compare
from supervisor.compare.trials import Design
from supervisor.journal.measurements import TrafficRecord
from tests.journal.made_up import attempt, load, request, run, task, text


def trial(jobs, seconds=(10, 10, 10), traffic=None, fails="", **keys):
    starts = [sum(seconds[:n]) if jobs == 1 else 0 for n in range(3)]
    tasks = [
        task(name, attempt(start, took, traffic=traffic), state="failed" if name in fails else "landed")
        for name, start, took in zip("abc", starts, seconds, strict=True)
    ]
    return run(tasks, jobs, **keys)


SERIAL = [trial(1)] * 3


def test_a_clear_winner_with_its_figures():
    result = compare([1, 3], SERIAL + [trial(3, (9, 10, 12))] * 3)
    parallel = result.settings[1]
    assert (result.winner, result.missing, result.serial_sum, parallel.speedup) == (3, [], 30, 2.5)
    assert Spread.of(parallel.slowdowns.values()) == Spread(1, 0.9, 1.2) and parallel.cause is None
    said = text(compare_text.lines(result))
    assert "--jobs 3 is fastest" in said and "1.00x (0.90 to 1.20)" in said


@pytest.mark.parametrize(
    ("jobs", "runs", "gap"),
    [
        ([1, 3], SERIAL + [trial(3)] * 2, "needs 3 finished runs, not 2"),
        ([1, 3], [*SERIAL, trial(3), trial(3), trial(3, state="interrupted")], "not 2"),
        ([1, 3], [*SERIAL, trial(3), trial(3), trial(3, (10, 10, 31))], "overlap"),
        ([1, 3], SERIAL + [trial(3, (10, 10, 29))] * 3, "within 5%"),
        ([1, 3], SERIAL + [trial(3, fails="b")] * 3, "b succeeded in only some"),
        ([1, 3], [trial(1, fails="abc"), trial(3, fails="abc")] * 3, "no task succeeded"),
        ([1, 3, 6], SERIAL + [trial(3), trial(6, (8, 8, 8))] * 3, "3 ran at once, though 6 clearly beats 1"),
        ([3], [trial(3)] * 3, "need 1 among --jobs"),
        ([1, 3], [], "not 0"),
    ],
)
def test_no_winner_without_the_evidence(jobs, runs, gap):
    result = compare(jobs, runs)
    assert result.winner is None and gap in text(compare_text.lines(result))
    assert not any(setting.cause for setting in result.settings)


BACKING_OFF = [r for name in "abc" for r in (request(name, 0, 429), request(name, 9))]


@pytest.mark.parametrize(
    ("keys", "cause", "gap"),
    [
        ({"traffic": TrafficRecord(9, held_seconds=8.0), "loads": [load(2, 2)]}, "limits", None),
        ({"traffic": TrafficRecord(2, 1), "requests": BACKING_OFF}, "limits", None),
        ({"loads": [load(1.9, 2)]}, "cpu", None),
        ({"loads": [load(available=2**20)]}, "memory", None),
        ({"traffic": TrafficRecord(9, 1, held_seconds=1.0), "loads": [load()]}, None, "neither limits"),
        ({"loads": [load(0.1, 2)]}, None, "neither limits"),
        ({"traffic": TrafficRecord(9, request_seconds=9.0), "loads": [load(2, 2)]}, None, "were in requests"),
        ({"gateway": "off"}, None, "not all recorded"),
        ({}, None, "too short"),
    ],
)
def test_a_cause_must_account_for_the_slow_down(keys, cause, gap):
    result = compare([1, 3], SERIAL + [trial(3, (20, 20, 20), **keys)] * 3)
    found = result.settings[1].cause
    assert (found and found.kind) == cause
    assert gap in result.missing[0] if gap else not result.missing


def test_the_order_rotates_and_a_limit_brings_a_pause():
    design = Design([1, 3, 6], 3, None)
    assert design.order == [1, 3, 6, 3, 6, 1, 6, 1, 3]
    limited = trial(3, traffic=TrafficRecord(2, 1))
    assert (design.pause_after(trial(3)), design.pause_after(limited)) == (0, 60)
    assert Design([1], 1, 0).pause_after(limited) == 0
