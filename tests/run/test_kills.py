"""SIGKILL at some of the writes to the journal. tests/soak has them all, and random moments too."""

import pytest

from tests.run import kills
from tests.run.project import Project

WRITES = 14


@pytest.mark.parametrize("number", range(2, WRITES + 1, 3))
@pytest.mark.slow
def test_resume_lands_each_task_once(sandbox, number):
    project = Project(sandbox, ["overlay", "copy"][number % 2])
    if project.isolation == "overlay":
        project.require_overlay()
    kills.arrange(project)
    assert kills.kill_at(project, number, "before")
    kills.resume_and_verify(project)


def test_those_are_all_the_writes(any_project):
    kills.arrange(any_project)
    assert not kills.kill_at(any_project, WRITES + 1, "before")
    kills.resume_and_verify(any_project)
