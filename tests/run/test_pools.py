"""Pools: their shares of the job slots, queue time-outs and circuit breakers."""

from collections import Counter

import pytest

from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.run.features.stagger import StartLine
from supervisor.run.scheduling.forecast import forecast
from supervisor.run.scheduling.schedule import Schedule
from tests.run.project import await_signal, signal, task

NOBODY = Ownership(OwnershipSpec())


def one(name, pool=None, path=None, **keys):
    return Task(name, Scope(paths=(Pattern.parse(path or f"out/{name}"),)), pool=pool, **keys)


def many(stem, number, pool=None, **keys):
    return [one(f"{stem}{index}", pool, **keys) for index in range(number)]


def ids(tasks):
    return [each.id for each in tasks]


def test_a_slot_is_kept_for_a_task_that_is_ready_later_and_lent_to_what_it_waits_for():
    tasks = [*many("flood", 20), one("first"), one("urgent", "fast", needs=("first",))]
    schedule = Schedule(tasks, NOBODY, {"fast": PoolSpec()})
    assert ids(schedule.start(3)) == ["flood0", "flood1", "first"]
    schedule.free_slot("first")
    assert schedule.start(3) == []
    schedule.settle("first", True)
    assert ids(schedule.start(3)) == ["urgent"]
    schedule.free_slot("urgent")
    assert ids(schedule.start(3)) == ["flood2"]


def test_what_urgent_tasks_wait_for_does_not_queue_behind_a_flood():
    urgent = [one(f"urgent{index}", "fast", needs=(f"first{index}",)) for index in range(2)]
    pools = {"cheap": PoolSpec(3), "fast": PoolSpec(priority=1)}
    schedule = Schedule([*many("flood", 20, "cheap"), *many("first", 2), *urgent], NOBODY, pools)
    assert ids(schedule.start(3)) == ["flood0", "flood1", "first0"]
    schedule.free_slot("first0")
    assert schedule.start(3) == []
    schedule.settle("first0", True)
    assert ids(schedule.start(3)) == ["urgent0"]


def test_scopes_that_meet_only_in_merge_paths_run_together():
    ownership = Ownership(OwnershipSpec(merge=(Pattern.parse("*.md"),)))
    tasks = [one(name, path=path) for name, path in zip("abcd", ["log.md", "log.md", "x", "x"], strict=True)]
    assert ids(Schedule(tasks, ownership).start(4)) == ["a", "b", "c"]


def test_no_slot_is_kept_for_a_task_that_will_not_start():
    tasks = [*many("flood", 9), one("first"), one("urgent", "fast", after=("first",))]
    schedule = Schedule(tasks, NOBODY, {"fast": PoolSpec()})
    schedule.set_aside("first")
    assert ids(schedule.start(2)) == ["flood0", "flood1"]


def test_pools_get_their_size_first_then_borrow_by_priority():
    tasks = [*many("plain", 9), *many("low", 9, "low"), *many("high", 9, "high")]
    pools = {"low": PoolSpec(2, 3, priority=-1), "high": PoolSpec(1, 3, priority=5)}
    shares = {jobs: Counter(t.pool for t in Schedule(tasks, NOBODY, pools).start(jobs)) for jobs in (1, 4, 7)}
    assert shares == {1: {"high": 1}, 4: {"high": 2, "low": 2}, 7: {"high": 3, "low": 2, None: 2}}


def test_a_flood_does_not_keep_an_urgent_task_from_its_scope():
    tasks = [*many("flood", 9), one("first", path="x"), one("urgent", "fast", "out", needs=("first",))]
    schedule = Schedule(tasks, NOBODY, {"fast": PoolSpec(priority=1)})
    schedule.start(3)
    schedule.settle("first", True)
    schedule.settle("flood0", True)
    assert schedule.start(3) == []
    schedule.settle("flood1", True)
    assert ids(schedule.start(3)) == ["urgent"]


def test_auto_counts_what_pools_need_and_does_not_grow_for_a_full_one():
    pools = {"p": PoolSpec(2), "q": PoolSpec(5), "unused": PoolSpec(9)}
    schedule = Schedule([*many("p", 9, "p"), one("q", "q"), *many("plain", 2)], NOBODY, pools)
    assert schedule.pools.need() == 4
    schedule.start(4)
    assert ids(schedule.short_of_jobs(4)) == ["plain1"]


def test_the_forecast_knows_pools_and_ignored_dependencies():
    owners = {"app": Owner((Pattern.parse("app"),), (), ("lib",)), "lib": Owner((Pattern.parse("lib"),))}
    ownership = Ownership(OwnershipSpec(owners=owners))
    tasks = (Task("app", Scope(("app",))), Task("lib", Scope(("lib",))), *many("t", 2, "p"))
    pool_wait = {"t1": [("t0", "pool p is full")]}
    for mode, expected in (("wait", {"app": [("lib", "app depends on lib")]}), ("ignore", {})):
        forecasts = forecast(tasks, ownership, {"p": PoolSpec()}, mode)
        assert {each.id: waits for each, waits in forecasts if waits} == expected | pool_wait


@pytest.mark.slow
def test_a_run_refuses_parks_and_resumes(any_project):
    project = any_project
    project.configure(owners={"a": {"paths": "pkg/a", "depends_on": "b"}, "b": {"paths": "pkg/b"}})

    def pooled(name, pool, *steps):
        return task(name, *steps, paths=name, pool=pool)

    outcome = project.run(
        task("a", signal("a"), await_signal("b")),
        task("b", signal("b"), await_signal("a")),
        *(pooled(f"bad{index}", "flaky", "false") for index in range(5)),
        pooled("rest", "flaky", "true"),
        pooled("served", "strict", "true"),
        pooled("refused", "strict", "true"),
        pools={"flaky": {"size": 1}, "strict": {"size": 1, "queue_timeout": 0}},
        dependencies="ignore",
        expect=None,
    )
    failed = {f"bad{index}": "failed" for index in range(5)}
    done = dict.fromkeys(["a", "b", "served"], "unchanged")
    assert outcome.states == failed | done | {"rest": "pending", "refused": "skipped"}
    assert "pool flaky stopped after 5" in outcome["rest"]["reason"]
    assert "pool strict had no slot" in outcome["refused"]["reason"]
    assert project.run(flags=["--resume"], expect=1).states["rest"] == "unchanged"


def test_auto_begins_with_the_slots_that_a_pool_will_not_wait_for(any_project):
    tasks = (task(name, "true", pool="strict") for name in "abc")
    outcome = any_project.run(*tasks, pools={"strict": {"size": 3, "queue_timeout": 0}}, jobs="auto")
    assert set(outcome.states.values()) == {"unchanged"}


def test_a_dry_run_shows_a_stagger(any_project):
    tasks = (task(name, "true", paths=name, pool="p") for name in "ab")
    outcome = any_project.run(*tasks, pools={"p": {"size": 2, "stagger": "2s"}}, flags=["--dry-run"])
    why = "pool p starts its agents 2s apart (stagger)"
    assert [outcome[name]["waits_for"] for name in "ab"] == [[], [{"task": "a", "why": why}]]


def test_a_child_whose_workspace_is_ready_waits_for_its_turn_until_it_is_stopped():
    line = StartLine({"p": PoolSpec(stagger=3600), "q": PoolSpec()})

    def waits(pool):
        answers = [True, False]
        line.await_turn(pool, answers.pop)
        return not answers

    assert [waits(pool) for pool in ("p", "q", "q", None, "p")] == [False, False, False, False, True]


def test_all_of_a_staggered_pool_run(any_project):
    tasks = (task(name, "true", paths=name, pool="p") for name in "abc")
    outcome = any_project.run(
        *tasks, pools={"p": {"size": 3, "stagger": "200ms", "queue_timeout": 0}}, jobs=3
    )
    assert set(outcome.states.values()) == {"unchanged"}
