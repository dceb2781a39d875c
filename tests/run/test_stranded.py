"""What the user does with the branch `supervise/RUN`, on which an obstacle left a run's commits."""

import pytest

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task

pytestmark = pytest.mark.slow


def strand(project, *others):
    """Leaves `a`, then `b`, on the run's branch, and clears the way. Returns that branch."""
    project.write({"pkg/a/a.txt": "mine\n"})
    run = project.run(task("a", EDIT_A), task("b", EDIT_B, after="a"), *others, expect=1).json["run"]
    project.git("checkout", ".")
    return f"supervise/{run}"


@pytest.mark.parametrize("when", ["before merging", "before merging and deleting it", "after merging"])
def test_a_dropped_commit_stays_out(any_project, when):
    project = any_project
    branch = strand(project)
    if when != "after merging":
        project.git("branch", "--force", branch, f"{branch}~")
    project.git("merge", "-q", branch)
    if when == "after merging":
        assert "The work is on main" in project.supervise("status").out
        project.git("reset", "--hard", "HEAD~")
        assert "only by name" in project.supervise("land", branch).text
    elif when != "before merging":
        project.git("branch", "-d", branch)
    assert "b landed, but is not on main now" in project.run(flags=["--resume"]).text
    assert project.landed_tasks() == ["a"]


def test_no_command_delivers_the_original_of_an_amended_commit(any_project):
    project = any_project
    branch = strand(project, task("c", EDIT_C, needs="b", review=True))
    project.git("switch", "-q", branch)
    project.write({"pkg/b/b.txt": "amended\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    project.git("switch", "-q", "main")
    for command in (["review", "approve", "c"], ["land", "c"], ["land", "b"], ["land", branch]):
        assert "no longer has b" in project.supervise(*command, expect=2).err
    project.git("merge", "-q", branch)
    project.supervise("review", "approve", "c")
    assert project.landed_tasks() == ["a", "b", "c"] and project.read("pkg/b/b.txt") == "amended\n"


def test_a_guest_that_its_host_leaves_behind_is_still_delivered(any_project):
    project = any_project
    old = project.run(task("c", EDIT_C, review=True)).json["run"]
    live = project.launch(task("a", signal("started"), await_signal("go"), EDIT_A))
    project.wait_for("started")
    project.write({"pkg/a/a.txt": "mine\n"})
    project.supervise("review", "approve", "c")
    project.raise_flag("go")
    host = project.outcome(live, 1).json["run"]
    project.supervise("land", host, expect=1)
    project.git("checkout", ".")
    project.git("merge", "-q", f"supervise/{host}")
    project.supervise("land", old)
    assert sorted(project.landed_tasks()) == ["a", "c"]
