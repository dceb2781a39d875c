"""The schedule of a live run: tasks that arrive, scopes that are held, and why a task waits."""

import random
from dataclasses import replace

import pytest

from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.run.scheduling.footprint import Footprint
from supervisor.run.scheduling.schedule import Schedule
from tests.run.test_properties import FILES, random_pools, random_world

NOBODY = Ownership(OwnershipSpec())


def paths(*texts):
    return Scope(paths=tuple(map(Pattern.parse, texts)))


def one(name, path=None, **keys):
    return Task(name, paths(path or f"out/{name}"), **keys)


def started(schedule, jobs=9):
    return [task.id for task in schedule.start(jobs)]


def test_added_tasks_go_last_and_wait_only_for_known_unsettled_ones():
    schedule = Schedule([], NOBODY, {"p": PoolSpec()})
    for task in (one("a"), one("b", needs=("a", "unknown")), one("c", pool="p"), one("d", pool="p")):
        schedule.add(task)
    assert started(schedule) == ["c", "a"] and not schedule.is_ready("b")
    assert schedule.settle("a", False) == [("b", "a")]
    schedule.add(one("e", after=("a",)))
    assert schedule.is_ready("e")
    schedule.add(schedule.tasks["b"])
    schedule.add(schedule.tasks["a"])
    assert schedule.pending == ["d", "e", "b", "a"] and started(schedule) == ["a"]
    schedule.settle("a", True)
    assert started(schedule) == ["e", "b"]


def test_given_files_are_held_instead_of_the_tasks_scope():
    schedule = Schedule([one("a", "src"), one("b", "src/b"), one("c", "src/c7"), one("d", "doc")], NOBODY)
    schedule.hold("a", [f"src/c{number}" for number in range(50)])
    schedule.hold("a")
    schedule.hold("stranger", ["doc/x"])
    assert started(schedule) == ["b"]
    assert list(schedule.blockers("c")) == [("a", "both may change src/c7")]
    assert not list(schedule.blockers("a"))
    schedule.retry("a")
    schedule.settle("stranger", True)
    assert list(schedule.blockers("a")) == [("b", "both may change src")]
    assert started(schedule) == ["c", "d"]


def test_a_late_failure_still_skips_what_needs_the_task():
    schedule = Schedule([one("a"), one("b", needs=("a",)), one("c", needs=("b",))], NOBODY)
    assert schedule.settle("a", True) == schedule.settle("stranger", False) == []
    assert schedule.settle("a", False) == [("b", "a"), ("c", "b")]
    assert schedule.settle("a", False) == [] == schedule.pending


def test_against_a_resting_holder_only_the_scope_of_an_irreversible_task_counts():
    tasks = [one("a"), one("same", "out/a", irreversible=True), one("deploy", irreversible=True), one("z")]
    schedule = Schedule(tasks, NOBODY)
    schedule.hold("a")
    schedule.set_aside("z")
    assert started(schedule) == []
    schedule.resting.add("a")
    schedule.add(tasks[-1])
    assert started(schedule) == ["deploy"]
    schedule.free_slot("deploy")
    schedule.resting.add("deploy")
    assert started(schedule) == ["z"]


def test_each_kind_of_wait_is_named():
    owners = {"app": Owner((Pattern.parse("app"),), (), ("lib",)), "lib": Owner((Pattern.parse("lib"),))}
    tasks = [
        one("first", "lib/x", pool="p"),
        one("second", pool="p"),
        Task("lib", Scope(("lib",))),
        Task("app", Scope(("app",))),
        one("urgent", "lib/x", pool="fast"),
        one("late", after=("first",)),
        one("aside"),
    ]
    pools = {"p": PoolSpec(), "fast": PoolSpec(priority=1)}
    schedule = Schedule(tasks[:4], Ownership(OwnershipSpec(owners=owners)), pools)
    assert started(schedule, 1) == ["first"]
    for task in tasks[4:]:
        schedule.add(task)
    schedule.set_aside("aside")
    clash = "both may change lib/x"
    assert schedule.all_waits(9) == {
        "urgent": [("first", clash)],
        "second": [(None, "pool p is full")],
        "lib": [("first", clash), ("urgent", f"it has a higher priority, and {clash}")],
        "app": [("lib", "it comes first, and has the dependency lib")],
        "late": [("first", "listed in 'after'")],
        "aside": [(None, "it is set aside")],
    }
    schedule.add(tasks[-1])
    assert schedule.waits("aside", 1) == [(None, "no job slot is free")]
    assert schedule.waits("aside", 2) == [(None, "the free job slots are kept for pool fast")]
    assert schedule.waits("aside", 3) == []


@pytest.mark.slow
def test_after_any_calls_a_task_waits_exactly_if_it_does_not_start():
    for seed in range(150):
        chance = random.Random(seed)
        ownership, tasks = random_world(chance, 10)
        pools, tasks = random_pools(chance, tasks) if seed % 2 else ({}, tasks)
        tasks = [replace(task, irreversible=chance.random() < 0.1) for task in tasks]
        schedule, jobs, held = Schedule(tasks[:5], ownership, pools), chance.randint(1, 5), {}
        for _ in range(30):
            task, call = chance.choice(tasks), chance.choice(["add", "hold", "rest", "aside", "settle"])
            if call == "add" or task.id not in schedule.tasks:
                schedule.add(task)
                held.pop(task.id, None)
            elif call == "hold":
                held[task.id] = Footprint.of_files(files := chance.sample(FILES, 2), ownership)
                schedule.hold(task.id, files)
            elif call == "rest" and task.id in held:
                schedule.free_slot(task.id)
                schedule.resting.add(task.id)
            elif call == "aside" and task.id in schedule.pending:
                schedule.set_aside(task.id)
            else:
                schedule.settle(task.id, chance.random() < 0.8)
                held.pop(task.id, None)
            free = [name for name, waits in schedule.all_waits(jobs).items() if not waits]
            new = schedule.start(jobs)
            assert new[0].id in free if new else not free, seed
            held |= {each.id: Footprint(each.scope, ownership) for each in new}
            assert all(schedule.all_waits(jobs).values()), seed
            own = held.get(task.id) or Footprint(task.scope, ownership)
            assert {holder for holder, _ in schedule.blockers(task.id)} == {
                name
                for name in held.keys() - {task.id}
                if own.clash(held[name])
                or (name not in schedule.resting and (task.irreversible or schedule.tasks[name].irreversible))
            }, seed
