"""What git is in the middle of, and odd names of refs, under both ways of storing refs."""

import pytest

from tests.run.project import EDIT_A, Project, task
from tests.run.reftable import use_reftable

CONFLICT = """git switch -qc side; echo 1 > README.md; git commit -qam one; echo 2 > two; git add two
    git commit -qm two; git switch -q main; echo 3 > README.md; git commit -qam three
    """
HALFWAY = {
    "merge": ("git merge side || git add -A", "merge"),
    "cherry-pick": ("git cherry-pick side~ || git add -A", "cherry-pick"),
    "revert": ("git revert --no-commit HEAD", "revert"),
    "series": ("git cherry-pick main..side || git commit -qa --no-edit", "cherry-pick"),
}


@pytest.fixture(params=["files", pytest.param("reftable", marks=pytest.mark.slow)])
def project(request, sandbox):
    if request.param == "reftable":
        use_reftable(sandbox)
    return Project(sandbox, "copy")


@pytest.mark.slow
@pytest.mark.parametrize(("script", "operation"), HALFWAY.values(), ids=HALFWAY)
def test_an_operation_that_is_halfway_stops_a_run_and_a_revert(project, script, operation):
    project.sh(CONFLICT + script)
    project.write({"stray": ""})
    assert f"a {operation} is in progress" in project.run(task("a", EDIT_A), expect=2).text
    assert "in progress" in project.supervise("audit", "--owner", "a", "--revert", expect=2).err


def test_a_ref_may_hold_any_white_space_or_be_called_like_gits_own(project):
    for name in ("agent/no\u00a0break", "agent/line\u2028break", "agent/next\u0085line", "CHERRY_PICK_HEAD"):
        project.git("branch", name)
        project.git("tag", f"{name}.tag")
    project.git("switch", "-qc", "my\u00a0work\u2028")
    assert project.run(task("a", EDIT_A)).json["notes"] == []
    assert project.landed_tasks("my\u00a0work\u2028") == ["a"]
    project.run(task("a", EDIT_A), flags=["--branch", "agent/{task}"])
