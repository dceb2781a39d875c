"""SIGKILL at some of the writes to the journal. tests/soak has them all, and random moments too."""

import pytest

from tests.harness import Sandbox
from tests.run import kills
from tests.run.project import Project


@pytest.mark.slow
def test_resume_lands_each_task_once(any_project, tmp_path_factory):
    kills.arrange(any_project)
    writes = kills.count_writes(any_project)
    assert writes > 6  # two tasks start, end and land
    for number in range(2, writes + 1, 4):
        project = Project(Sandbox(tmp_path_factory.mktemp("killed")), any_project.isolation)
        kills.arrange(project)
        assert kills.kill_at(project, number, "before")
        kills.resume_and_verify(project)
