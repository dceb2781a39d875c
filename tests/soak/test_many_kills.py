"""`make test-kills`: too long for `make test`."""

import itertools
import random
import subprocess
import time

import pytest

from tests.harness import Sandbox, in_turns
from tests.run import kills
from tests.run.project import Project

KINDS = ("overlay", "copy")


def arranged(sandbox, isolation, wide):
    project = Project(sandbox, isolation)
    if isolation == "overlay":
        project.require_overlay()
    kills.arrange(project, wide)
    return project


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    """How long an unharmed run takes here, so that the kills spread over all of it."""
    seconds = {}
    for isolation in KINDS:
        project = arranged(Sandbox(tmp_path_factory.mktemp(isolation)), isolation, wide=True)
        started = time.monotonic()
        project.run(expect=1)
        seconds[isolation] = time.monotonic() - started
    return seconds


@pytest.mark.parametrize(("isolation", "when"), in_turns(KINDS, ["before", "after"]))
def test_at_each_side_of_each_write(tmp_path_factory, isolation, when):
    def fresh():
        return arranged(Sandbox(tmp_path_factory.mktemp("killed")), isolation, wide=False)

    for number in range(1, kills.count_writes(fresh()) + 1):
        project = fresh()
        assert kills.kill_at(project, number, when)
        kills.resume_and_verify(project)


@pytest.mark.parametrize("isolation", KINDS)
def test_at_each_write_of_a_run_that_merges_and_continues(tmp_path_factory, isolation):
    def fresh():
        project = Project(Sandbox(tmp_path_factory.mktemp("killed")), isolation)
        if isolation == "overlay":
            project.require_overlay()
        kills.arrange_overlap(project)
        return project

    writes = kills.count_writes(unharmed := fresh())
    assert sorted(it["attempts"] for it in unharmed.supervise("report", "--json").json["tasks"]) == [1, 2]
    for number, when in itertools.product(range(1, writes + 1), ["before", "after"]):
        kills.kill_at(project := fresh(), number, when)  # how many writes there are varies a little
        kills.resume_overlap_and_verify(project)


@pytest.mark.parametrize("name", kills.COMMANDS)
@pytest.mark.parametrize("when", ["before", "after"])
def test_at_each_side_of_each_write_of_a_command(tmp_path_factory, name, when):
    def fresh():
        kills.arrange_saved_work(project := Project(Sandbox(tmp_path_factory.mktemp("killed")), "copy"))
        return project

    for number in range(1, kills.count_writes(fresh(), kills.COMMANDS[name]) + 1):
        project = fresh()
        assert kills.kill_at(project, number, when, kills.COMMANDS[name])
        kills.repeat_and_verify(project, name)


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(20, 200))]
)
def test_at_a_random_moment(sandbox, whole_run, seed):
    chance, isolation = random.Random(seed), KINDS[seed % 2]
    project = arranged(sandbox, isolation, wide=True)
    limit, killed = whole_run[isolation], 0
    while killed < 1 + (seed % 5 == 0):  # now and then, the resumed run is killed too
        run = project.launch(flags=["--resume"])
        try:
            run.communicate(timeout=chance.uniform(0, limit))
            limit /= 2
        except subprocess.TimeoutExpired:
            run.kill()
            run.communicate()
            killed += 1
    kills.resume_and_verify(project, wide=True)
