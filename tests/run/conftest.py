import pytest

from tests.run.project import Project


@pytest.fixture(params=[pytest.param("overlay", marks=pytest.mark.slow), "copy"])
def project(request, sandbox):
    """Under each kind of workspace. `make test` has overlay for the verdicts and in tests/workspaces."""
    project = Project(sandbox, request.param)
    if request.param == "overlay":
        project.require_overlay()
    return project


@pytest.fixture
def any_project(sandbox):
    """For what does not depend on the kind of workspace."""
    return Project(sandbox, "copy")
