"""The search for the result that breaks a check, and the room that checks get. No process runs here."""

import pytest

from supervisor.journal.records import CheckRecord
from supervisor.processes.meter import MachineLoad
from supervisor.reports import checks
from supervisor.run.checking import blame
from supervisor.run.checking.room import room_for

GIB = 2**30


class Prober:
    """The check fails from `first_bad` results on, and once by chance, at its `unlucky` run."""

    def __init__(self, room, first_bad, unlucky):
        self.room, self.first_bad, self.unlucky, self.rounds = room, first_bad, unlucky, []

    def width(self):
        return self.room

    def passing(self, sizes):
        before = sum(map(len, self.rounds))
        self.rounds += [sizes] if sizes else []
        assert len(sizes) <= self.room
        return {
            size for at, size in enumerate(sizes, before + 1) if size < self.first_bad and at != self.unlucky
        }

    def always_fails(self, size):
        return not self.passing([size])


@pytest.mark.parametrize(("room", "most_rounds"), [(1, 7), (2, 5), (4, 3), (16, 3)])
def test_the_first_breaker_is_found_despite_one_chance_failure(room, most_rounds):
    for size in range(1, 17):
        for first_bad in range(size + 1):
            for unlucky in range(12):
                found = blame.find(size, prober := Prober(room, first_bad, unlucky))
                assert found == ((first_bad - 1, "next") if first_bad else (0, "base"))
                assert unlucky or len(prober.rounds) <= most_rounds


@pytest.mark.parametrize("room", [1, 4])
def test_a_stack_that_failed_by_chance_is_cleared_in_one_round(room):
    prober = Prober(room, first_bad=99, unlucky=0)
    assert blame.find(16, prober) == (16, None) and len(prober.rounds) == 1


@pytest.mark.parametrize(
    ("running", "own_cpu", "all_cpu", "rss", "available", "room"),
    [
        (1, 7.9, 8, GIB, 20 * GIB, 1),  # it uses every core
        (1, 1, 1, GIB // 4, 20 * GIB, 4),
        (6, 6, 6, GIB, 20 * GIB, 8),
        (12, 8, 8, GIB, 20 * GIB, 11),
        (4, 0.1, 8, GIB, 20 * GIB, 10),  # they only wait, and so cost a busy machine nothing
        (2, 1, 1, 8 * GIB, 4 * GIB, 1),
        (30, 0.1, 0.1, GIB, 99 * GIB, 32),
    ],
)
def test_room_follows_what_the_checks_use(running, own_cpu, all_cpu, rss, available, room):
    assert room_for(MachineLoad(running, rss, own_cpu, all_cpu, 8, available), running) == room


def test_waits_for_checks_that_ran_side_by_side_count_once():
    def ran(name, started, ended, awaited):
        return CheckRecord("", "", started, ended, None, name, awaited=awaited)

    records = [
        ran("slow", 10, 40, 15),
        ran("slow", 20, 45, 15),
        ran("quick", 17, 19, 15),
        ran("idle", 1, 99, None),
    ]
    waited = [(use.name, use.runs, use.seconds, use.waited_seconds) for use in checks.uses(records)]
    assert waited == [("slow", 2, 55, 30), ("quick", 1, 2, 2), ("idle", 1, 98, 0)]
    assert checks.waited_seconds(records) == 30 and checks.waited_seconds(records[-1:]) is None
