"""Reading, forecasting and scheduling four times the tasks takes about four times the work.

Work is counted in lines of Python executed, which is the same on every machine. What happens inside
one line, such as an operation on a bit mask, is not seen.
"""

import json
import sys
from collections import deque

import pytest

from boundary.ownership_file import read_ownership
from supervisor.config.surroundings import Surroundings
from supervisor.config.task_file import read_tasks
from supervisor.run.scheduling.forecast import forecast
from supervisor.run.scheduling.schedule import Schedule

POOLS = {"p": {"size": 2}, "fast": {"max_size": 3, "priority": 1}}
#: For each shape, the keys of task number n. It has a path of its own unless they say otherwise.
SHAPES = {
    "disjoint paths": lambda n: {},
    "one task per owner": lambda n: {"owner": f"o{n}"},
    "two tasks per owner": lambda n: {"owner": f"o{n // 2}"},
    "one owner": lambda n: {"owner": "o0"},
    "one shared path": lambda n: {"paths": [f"x/{n}", "shared"]},
    "an owner and its files": lambda n: {"owner": "o0"} if n % 2 else {"paths": f"p/o0/{n}"},
    "owners of extensions": lambda n: {"owner": f"e{n}", "paths": []},
    "files among owners of extensions": lambda n: {"paths": f"x/f.e{n}"},
    "irreversible": lambda n: {"irreversible": True},
    "a chain of needs": lambda n: {"needs": f"t{n - 1}"} if n else {},
    "pools": lambda n: [{}, {"pool": "p"}, {"pool": "fast"}][n % 3],
    "a slot that is kept": lambda n: {"pool": "p", "owner": "o0"} if n % 2 else {},
}


def lines_executed(work):
    lines, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal lines
        lines += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return lines


def listed(keys, size):
    return [{"id": f"t{n}", "run": "true", "paths": f"x/{n}", **keys(n)} for n in range(size)]


def read(tasks, size, problems):
    owners = {f"o{n}": {"paths": f"p/o{n}", "depends_on": ["o0"] if n else []} for n in range(size)}
    owners |= {f"e{n}": {"paths": f"**/*.e{n}"} for n in range(size)}
    ownership = read_ownership(json.dumps({"owners": owners}).encode(), "ownership.yaml", problems)
    items = [f"in/{n}" for n in range(size)]
    around = Surroundings(ownership, (), lambda _: None, lambda _: True, lambda _: items)
    text = json.dumps({"pools": POOLS, "tasks": tasks})
    return ownership, read_tasks(text.encode(), "tasks.yaml", around, problems)


def work_by_stage(tasks, size):
    problems = []
    ownership, workload = read(tasks, size, problems)
    assert not problems

    def run(jobs):
        schedule = Schedule(workload.tasks, ownership, workload.pools)
        holders = deque(schedule.start(jobs))
        schedule.all_waits(jobs)
        while holders:
            name = holders.popleft().id
            schedule.free_slot(name)
            holders += schedule.start(jobs)
            schedule.settle(name, True)
            holders += schedule.start(jobs)
        assert not schedule.pending

    stages = {
        "read": lambda: read(tasks, size, []),
        "who": lambda: [ownership.exceptions(f"p/o{n}/f.e{n}") for n in range(size)],
        "forecast": lambda: forecast(workload.tasks, ownership, workload.pools),
        "few jobs": lambda: run(4),
        "many jobs": lambda: run(size),
    }
    return {stage: lines_executed(work) for stage, work in stages.items()}


def assert_linear(tasks_for):
    small, large = (work_by_stage(tasks_for(size), size) for size in (50, 200))
    assert not {stage: ratio for stage in small if (ratio := large[stage] / small[stage]) > 5}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_with_the_number_of_tasks(shape):
    assert_linear(lambda size: listed(SHAPES[shape], size))


@pytest.mark.slow
def test_work_grows_with_the_items_of_a_map_after_a_map():
    first = {"id": "first", "run": "true", "map": "in/*", "output": "a/{name}"}
    assert_linear(lambda _: [first, first | {"id": "second", "output": "b/{name}", "needs": "first"}])


def test_every_misspelt_name_is_reported_but_only_the_first_are_compared_with_all():
    problems = []
    read(listed(lambda n: {"needs": f"tt{n}"}, 600), 1, problems)
    assert len(problems) == 600 and all(problem.hint for problem in problems)
    assert problems[0].hint == "did you mean 't0'?"
    assert sum("did you mean" in problem.hint for problem in problems) < 100


def test_reports_of_cycles_and_of_ties_are_cut_short():
    cycles, ties = [], []
    read(listed(lambda n: {"needs": f"t{n ^ 1}"}, 100), 1, cycles)
    read_ownership(json.dumps({"owners": {n: {"paths": "same"} for n in range(50)}}).encode(), "o", ties)
    assert (len(cycles), len(ties)) == (20, 100)
