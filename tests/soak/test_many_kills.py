"""`make test-kills`: too long for `make test`."""

import random
import subprocess
import time

import pytest

from tests.harness import Sandbox
from tests.run import kills
from tests.run.project import Project
from tests.run.test_kills import WRITES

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


@pytest.mark.parametrize("isolation", KINDS)
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("number", range(1, WRITES + 1))
def test_at_each_side_of_each_write(sandbox, isolation, when, number):
    project = arranged(sandbox, isolation, wide=False)
    assert kills.kill_at(project, number, when)
    kills.resume_and_verify(project)


@pytest.mark.parametrize("seed", range(200))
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
