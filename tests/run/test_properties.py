"""Random owners, cycles, scopes, failures and strays: seeded."""

import random
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.verdict import Change, Scope, judge
from supervisor.config.spec import PoolSpec
from supervisor.config.tasks import Task
from supervisor.run.scheduling.schedule import Schedule
from tests.run.project import Project, task

HOMES = {"a": "p/a", "b": "p/b", "inner": "p/a/inner", "c": "q/c", "d": "q/d"}
PATTERNS = ["p", "p/a", "p/a/f", "p/*/f", "q/**/g", "q/c/f", "docs", "docs/f"]
FILES = [f"{folder}/{name}" for folder in (*HOMES.values(), "docs") for name in "fg"]


def random_world(chance, size):
    owners = {
        name: Owner(
            (Pattern.parse(home),), (), tuple(chance.sample(list(HOMES), chance.choice([0, 0, 1, 2])))
        )
        for name, home in HOMES.items()
    }
    names = [f"t{number}" for number in range(size)]
    tasks = []
    for number, name in enumerate(names):
        owned = tuple(chance.sample(list(HOMES), chance.choice([0, 1, 1, 1, 2])))
        paths = tuple(map(Pattern.parse, chance.sample(PATTERNS, chance.choice([0, 0, 1]) if owned else 1)))
        scope = Scope(exclusive=True) if chance.random() < 0.05 else Scope(owned, paths)
        needs, after = (tuple(n for n in names[:number] if chance.random() < 0.1) for _ in range(2))
        tasks.append(Task(name, scope, needs=needs, after=after))
    chance.shuffle(tasks)
    return Ownership(OwnershipSpec(owners=owners)), tasks


def random_pools(chance, tasks):
    sizes = {name: chance.randint(1, 3) for name in "xyz"}
    pools = {
        name: PoolSpec(size, chance.choice([None, size + 1]), chance.randint(-1, 1))
        for name, size in sizes.items()
    }
    return pools, [replace(each, pool=chance.choice([None, *pools])) for each in tasks]


def allowed(task, ownership):
    """By the verdict, not by the scheduler's own reasoning."""
    verdict = judge([Change(path, "added") for path in FILES], task.scope, ownership)
    return set(FILES) - {violation.path for violation in verdict.violations}


def must_be_apart(one, other, ownership):
    depends = any(
        ownership.dependencies(name) & set(used.scope.owners)
        for user, used in ((one, other), (other, one))
        for name in user.scope.owners
    )
    return depends or bool(allowed(one, ownership) & allowed(other, ownership))


def test_the_schedule_never_deadlocks_or_lets_scopes_meet():
    together = 0
    for seed in range(800):
        chance = random.Random(seed)
        ownership, tasks = random_world(chance, chance.randint(1, 12))
        pools, tasks = random_pools(chance, tasks) if seed % 2 else ({}, tasks)
        schedule, jobs = Schedule(tasks, ownership, pools), chance.randint(1, 5)
        holding, outcomes = {}, {}
        while len(outcomes) < len(tasks):
            for started in schedule.start(jobs):
                assert all(outcomes.get(need) for need in started.needs), seed
                assert outcomes.keys() >= set(started.after) and started.id not in outcomes, seed
                assert not any(must_be_apart(started, other, ownership) for other in holding.values()), seed
                together += len(holding)
                holding[started.id] = started
            assert holding and len(schedule.running) <= jobs, seed
            use = Counter(holding[name].pool for name in schedule.running)
            assert all(use[name] <= (pool.max_size or pool.size) for name, pool in pools.items()), seed
            name = chance.choice(list(holding))
            if name in schedule.running and chance.random() < 0.7:
                schedule.free_slot(name)
                continue
            del holding[name]
            if chance.random() < 0.2:
                schedule.retry(name)
            else:
                outcomes[name] = chance.random() < 0.8
                outcomes |= {skipped: False for skipped, _ in schedule.settle(name, outcomes[name])}
    assert together > 800  # a scheduler that ran everything alone would pass all the rest


def test_pools_that_fit_are_sure_of_their_size_and_no_other_slot_is_idle():
    for seed in range(200):
        chance, tasks = random.Random(seed), []
        for number in range(30):
            needs = tuple(each.id for each in tasks if chance.random() < 0.04)
            if seed % 2:  # one task that others wait for, so no pool lends a slot that it could need
                needs = ("t0",) if needs else ()
            tasks.append(Task(f"t{number}", Scope(paths=(Pattern.parse(f"f{number}"),)), needs=needs))
        pools, tasks = random_pools(chance, tasks)
        awaited = {need for each in tasks for need in each.needs}
        jobs = sum(pool.size for pool in pools.values()) + chance.randint(0, 2)
        schedule, holding, done = Schedule(tasks, Ownership(OwnershipSpec()), pools), [], set()
        while len(done) < len(tasks):
            new = schedule.start(jobs)
            holding += [each.id for each in new]
            use = Counter(schedule.tasks[name].pool for name in schedule.running)
            waiting = [schedule.tasks[name] for name in schedule.pending]
            left = Counter(each.pool for each in waiting)
            ready = {each.pool for each in waiting if done.issuperset(each.needs)}
            kept = sum(min(left[name], max(0, pool.size - use[name])) for name, pool in pools.items())
            assert None not in ready or len(schedule.running) + kept >= jobs, seed
            if any(use[name] < pools[name].size for name in ready - {None}):
                assert not seed % 2 and not any(
                    each.pool is None and each.id not in awaited for each in new
                ), seed
            name = chance.choice(holding)
            if name in schedule.running:
                schedule.free_slot(name)
            else:
                holding.remove(name)
                done.add(name)
                schedule.settle(name, True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_the_final_tree_is_the_base_plus_exactly_what_landed(sandbox, seed):
    chance = random.Random(seed)
    ownership, tasks = random_world(chance, 9)
    project = Project(sandbox, ["overlay", "copy"][seed % 2])
    if project.isolation == "overlay":
        project.require_overlay()
    owners = {
        name: {"paths": HOMES[name], "depends_on": o.depends_on} for name, o in ownership.owners.items()
    }
    project.configure(dict.fromkeys(FILES, ""), owners=owners, check="! grep -rq check_failed p q docs")
    specs, plans = [], {}
    for each in tasks:
        ending = chance.choice(["landed"] * 5 + ["unchanged", "rejected", "failed", "check_failed"])
        files = [] if ending == "unchanged" else chance.choices(sorted(allowed(each, ownership)), k=2)
        plans[each.id] = ending, files
        steps = [
            f"sleep 0.0{chance.randint(0, 9)}",
            *(f"echo {each.id} {ending} >> {file}" for file in files),
        ]
        steps += {"rejected": ["echo >> ownership.yaml"], "failed": ["false"]}.get(ending, [])
        scope = {"owner": each.scope.owners, "paths": [str(path) for path in each.scope.paths]}
        waits = {"needs": each.needs, "after": each.after, "retries": chance.randint(0, 1)}
        specs.append(task(each.id, *steps, **scope, exclusive=each.scope.exclusive, **waits))
    outcome = project.run(*specs, expect=None)

    for each in tasks:
        blocked = any(outcome.states[need] not in ("landed", "unchanged") for need in each.needs)
        assert outcome.states[each.id] == ("skipped" if blocked else plans[each.id][0])
    expected = dict.fromkeys(FILES, "")
    for name in project.landed_tasks():
        for file in plans[name][1]:
            expected[file] += f"{name} landed\n"
    assert {file: project.read(file) for file in FILES} == expected
    assert sorted(project.landed_tasks()) == sorted(
        n for n, state in outcome.states.items() if state == "landed"
    )
    assert set(project.changed()) <= set(FILES)
    for one, other in combinations([each for each in tasks if outcome[each.id]["started"]], 2):
        first, second = sorted((outcome[one.id], outcome[other.id]), key=lambda result: result["started"])
        assert first["ended"] <= second["started"] or not must_be_apart(one, other, ownership)


#: Signs the given lines, once however often it runs, and resolves conflicts by keeping both sides.
SIGN = r"""
import os, re, sys, time
name, *places = os.environ["SUPERVISE_TASK"], *sys.argv[2:]
time.sleep(float(sys.argv[1]))
for place in places:
    path, number = place.split(":")
    rows = {}
    for row in open(path).read().splitlines():
        if not re.match("[<=>]{7}", row):
            rows.setdefault(row.split()[0], {}).update(dict.fromkeys(row.split()[1:]))
    rows[number][name] = None
    open(path, "w").writelines(" ".join([key, *rows[key]]) + "\n" for key in sorted(rows))
"""


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_overlapping_and_continued_tasks_leave_each_of_their_edits_once(sandbox, seed):
    chance, files, numbers = random.Random(seed), ["pkg/a/f", "pkg/a/g", "pkg/b/f"], "012345"
    project = Project(sandbox, ["overlay", "copy"][seed % 2])
    if project.isolation == "overlay":
        project.require_overlay()
    project.configure(dict.fromkeys(files, "\n".join(numbers) + "\n"), check="! ls pkg/*/broken")
    (script := sandbox.outside / "sign.py").write_text(SIGN)
    specs, places, lands = [], {}, {}
    for name in (f"t{number}" for number in range(10)):
        places[name] = {f"{chance.choice(files)}:{chance.choice(numbers)}" for _ in range(2)}
        fault = chance.choice([None, None, "pkg/a/broken", "stray"])
        lands[name] = not fault or chance.random() < 0.6
        steps = [f"{sys.executable} {script} 0.{chance.randint(0, 3)} {' '.join(sorted(places[name]))}"]
        if fault:
            steps += [f"touch {fault}", *[f'[ "$SUPERVISE_ATTEMPT" = 1 ] || rm {fault}'] * lands[name]]
        keys = {
            "overlap": chance.choice(["merge"] * 3 + ["wait"]),
            "again": chance.choice(["continue", "fresh"]),
        }
        specs.append(task(name, *steps, paths=["pkg"], retries=1, **keys))
    outcome = project.run(*specs, jobs=6, expect=None)

    assert {name: state == "landed" for name, state in outcome.states.items()} == lands
    assert sorted(project.landed_tasks()) == [name for name in lands if lands[name]]
    assert set(project.changed()) <= set(files)
    for path in files:
        rows = [row.split() for row in project.read(path).splitlines()]
        assert [row[0] for row in rows] == list(numbers)
        for number, *names in rows:
            assert sorted(names) == [it for it in lands if lands[it] and f"{path}:{number}" in places[it]]
