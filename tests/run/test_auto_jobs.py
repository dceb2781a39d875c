"""`jobs: auto`"""

from supervisor.journal.measurements import LoadRecord
from supervisor.run.scheduling.auto_jobs import MOST_JOBS, AutoJobs
from tests.run.project import await_signal, signal, task

GIB = 2**30


def load(time, children, rss=GIB // 10, own_cpu=0.1, all_cpu=0.1, available=64 * GIB):
    return LoadRecord(time, children, children, rss * children, own_cpu, all_cpu, 4, available)


def grown(rounds=10, held=0, hungry=True, **machine):
    governor = AutoJobs(0)
    for time in range(rounds):
        governor.review(load(time, governor.jobs, **machine), 0, held, hungry)
    return governor


def test_it_doubles_while_tasks_wait_and_there_is_room():
    assert [grown(rounds).jobs for rounds in range(7)] == [1, 2, 4, 8, 16, MOST_JOBS, MOST_JOBS]
    assert grown(hungry=False).jobs == 1


def test_it_stops_at_what_is_full_and_says_which():
    for governor, jobs, word in (
        (grown(own_cpu=4, all_cpu=4), 4, "CPU"),
        (grown(rss=GIB, available=2 * GIB), 1, "memory"),
        (grown(held=1), 1, "quota"),
    ):
        assert governor.jobs == jobs and word in governor.decision.why


def test_a_machine_that_others_keep_busy_still_takes_children_that_only_wait():
    assert grown(all_cpu=4).jobs == MOST_JOBS


def test_a_burst_of_429s_cuts_once_and_growth_returns_by_steps():
    governor = grown(3)
    assert governor.review(load(10, 8), 5, 0, True).jobs == 6
    governor.review(load(11, 8), 9, 0, True)
    seen = []
    for time in range(12, 30):
        governor.review(load(time, governor.jobs), 9, 0, True)
        seen.append(governor.jobs)
    assert seen == [6] * 9 + [7] * 5 + [8] * 4


def test_auto_starts_one_child_and_then_adds_the_rest(any_project):
    names = "abc"
    tasks = [task(name, signal(name), *map(await_signal, names)) for name in names]
    any_project.run(*tasks, jobs="auto")
    assert "have room" in any_project.supervise("report").out
