"""`land`, `review` and `status` in a second terminal, while another command holds the repository."""

import subprocess

import pytest

from tests.harness import wait_until
from tests.run.looking import await_states, queue, report
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, Outcome, await_signal, signal, task

STRAY = "echo stray >> README.md"
WITHOUT_STRAY = ("--drop", "README.md")


def lingering(name, *steps):
    """Its child raises a flag of its name, and runs until the flag `go`."""
    return task(name, signal(name), await_signal("go"), *steps)


@pytest.mark.slow
def test_work_joins_the_live_runs_tip_and_is_delivered_with_it(any_project):
    project = any_project
    old = project.run(task("a", EDIT_A, STRAY), task("b", EDIT_B, review=True), expect=1).json["run"]
    live = project.launch(task("own", "touch own", STRAY, paths="own"), lingering("c", EDIT_C))
    new = await_states(project, live, own="rejected", c="running").json["run"]

    landed = Outcome(project.supervise("land", "a", *WITHOUT_STRAY, "--json"))
    assert (landed.json["run"], landed["a"]["state"], landed["a"]["delivered"]) == (old, "landed", False)
    project.supervise("review", "approve", "b")
    project.supervise("land", "own", *WITHOUT_STRAY)
    earlier, meanwhile = report(project, old), report(project, new)
    assert project.landed_tasks(meanwhile.json["head"]) == ["a", "b", "own"] and project.changed() == []
    for each in (earlier["a"], earlier["b"], meanwhile["own"]):
        assert (each["state"], each["delivered"]) == ("landed", False)

    project.raise_flag("go")
    outcome = project.outcome(live)
    assert outcome.states == {"own": "landed", "c": "landed"}
    assert project.landed_tasks() == ["a", "b", "own", "c"] and project.read("README.md") == "readme\n"
    assert [each["delivered"] for each in report(project, old).json["tasks"] + outcome.json["tasks"]] == [
        True
    ] * 4


@pytest.mark.slow
def test_work_for_another_branch_is_delivered_at_once(any_project):
    project = any_project
    project.run(task("a", EDIT_A, STRAY), expect=1)
    live = project.launch(lingering("c", EDIT_C))
    project.wait_for("c")
    landed = Outcome(project.supervise("land", "a", *WITHOUT_STRAY, "--branch", "other", "--json"))
    assert landed["a"]["delivered"] is True and project.landed_tasks("other") == ["a"]

    project.raise_flag("go")
    project.outcome(live)
    assert (project.landed_tasks(), project.landed_tasks("other")) == (["c"], ["a"])


def land_into_a_running_childs_scope(project):
    """Returns the live run and the `land` that waits for it."""
    project.run(task("a", EDIT_A, STRAY), expect=1)
    live = project.launch(lingering("a2", "touch pkg/a/new"))
    project.wait_for("a2")
    land = project.start("land", "a", *WITHOUT_STRAY)
    with pytest.raises(subprocess.TimeoutExpired):
        land.wait(2.5)
        pytest.fail(f"it did not wait: {project.finish(land, None).text}")
    return live, land


@pytest.mark.slow
def test_a_landing_waits_for_a_child_whose_scope_has_its_path(any_project):
    project = any_project
    live, land = land_into_a_running_childs_scope(project)
    project.raise_flag("go")
    project.finish(land)
    project.outcome(live)
    assert project.landed_tasks() == ["a2", "a"]


@pytest.mark.slow
def test_a_waiting_landing_finishes_by_itself_if_the_run_is_killed(any_project):
    project = any_project
    live, land = land_into_a_running_childs_scope(project)
    live.kill()
    project.finish(land)
    assert project.landed_tasks() == ["a"] and project.changed() == ["pkg/a/a.txt"]


@pytest.mark.slow
def test_approvals_at_the_same_moment_all_land(any_project):
    project = any_project
    project.configure(check="sleep 1")  # so that one finds the other at work
    project.run(task("a", EDIT_A), task("b", EDIT_B), defaults={"review": True})
    project.run(task("c", EDIT_C, review=True))
    for approval in [project.start("review", "approve", name) for name in "abc"]:
        project.finish(approval)
    assert sorted(project.landed_tasks()) == ["a", "b", "c"] and queue(project) == []


@pytest.mark.slow
def test_status_says_what_each_task_waits_for_and_what_is_delivered(any_project):
    project = any_project
    live = project.launch(
        task("done", "touch done", paths="done"),
        task("beta", EDIT_B, review=True),
        lingering("alpha", EDIT_A),
        task("for-need", "touch need", paths="need", needs="alpha"),
        task("for-scope", EDIT_A, owner="a"),
        task("for-slot", EDIT_C, owner="c"),
        jobs=1,
    )
    now = await_states(project, live, done="landed", beta="held", alpha="running")
    waits = {each["id"]: each["waits_for"] for each in now.json["tasks"]}
    assert waits["done"] == waits["alpha"] == []
    assert [wait["task"] for wait in waits["beta"]] == [None]
    for name in ("for-need", "for-scope"):
        assert "alpha" in [wait["task"] for wait in waits[name]]
    assert waits["for-slot"]
    assert all(wait.keys() == {"task", "why"} and wait["why"] for each in waits.values() for wait in each)
    assert all(each["delivered"] is False for each in now.json["tasks"])

    lines = project.supervise("status").out.splitlines()
    for name in ("for-need", "for-scope", "for-slot"):
        assert any(name in line and "waits" in line for line in lines), lines

    project.raise_flag("go")
    for each in project.outcome(live).json["tasks"]:
        is_held = each["id"] == "beta"
        assert each["delivered"] is (not is_held) and len(each["waits_for"]) == is_held


@pytest.mark.slow
@pytest.mark.parametrize("check", [(), ("--check", ":")], ids=["on its tip", "on a line of its own"])
def test_a_guest_is_delivered_though_the_run_that_took_it_is_interrupted(any_project, check):
    project = any_project
    project.run(task("a", EDIT_A, STRAY), expect=1)
    live = project.launch(lingering("c", EDIT_C), flags=check)
    project.wait_for("c")
    project.supervise("land", "a", *WITHOUT_STRAY)
    live.terminate()
    project.outcome(live, 130)
    assert "a of run" in project.supervise("status").out
    project.raise_flag("go")
    project.run(flags=["--resume"])
    assert sorted(project.landed_tasks()) == ["a", "c"] and project.read("README.md") == "readme\n"


@pytest.mark.slow
def test_a_waiting_run_follows_the_branch_and_its_check_and_outlives_a_bad_command(any_project):
    project = any_project
    project.configure(check="test -e mended")
    swap = task("c", "rm -r pkg/c", "touch pkg/c", STRAY)
    project.run(task("a", EDIT_A), task("a2", "touch pkg/a/bad", STRAY), swap, expect=1)
    live = project.launch(task("b", EDIT_B, review=True), flags=["--wait"])
    await_states(project, live, b="held")
    assert "file and a folder" in project.supervise("land", "c", "--drop", "pkg/c/c.txt", expect=2).err
    project.commit({"mended": ""})
    project.supervise("land", "a")
    assert project.landed_tasks() == ["a"]

    project.configure(check="test ! -e pkg/a/bad")
    assert "check failed" in project.supervise("land", "a2", *WITHOUT_STRAY, expect=1).out
    project.supervise("review", "approve", "b")
    project.outcome(live)
    assert project.changed() == ["pkg/b/b.txt"]


@pytest.mark.slow
def test_work_reaches_the_linked_worktree_that_sent_it(any_project):
    project, linked = any_project, any_project.outside / "linked"
    project.git("worktree", "add", "-q", "-b", "feature", linked)
    project.run(task("a", EDIT_A, STRAY), expect=1)
    live = project.launch(lingering("c", EDIT_C))
    project.wait_for("c")
    project.supervise("land", "a", *WITHOUT_STRAY, cwd=linked)
    assert (linked / "pkg/a/a.txt").read_text() == "a\nedit\n"
    project.raise_flag("go")
    project.outcome(live)
    assert (project.landed_tasks(), project.landed_tasks("feature")) == (["c"], ["a"])


@pytest.mark.slow
def test_a_waiting_run_keeps_its_check_for_its_own_work(any_project):
    project = any_project
    project.configure(check="test ! -e pkg/c/bad")
    tasks = task("b", EDIT_B, review=True), task("c", "touch pkg/c/bad", needs="b")
    live = project.launch(*tasks, flags=["--wait"])
    await_states(project, live, b="held")
    project.configure()
    assert "c waits for this work" in project.supervise("land", "b", expect=2).err
    assert "keeps the one that it began with" in project.supervise("review", "approve", "b").text
    assert project.outcome(live, 1).states == {"b": "landed", "c": "check_failed"}


@pytest.mark.slow
def test_a_waiting_run_keeps_out_what_was_dropped_from_its_base(any_project):
    project = any_project
    project.git("branch", "feature")
    project.commit({"dropped": ""})
    flags = ["--branch", "feature", "--base", "main", "--wait"]
    live = project.launch(task("a", EDIT_A), task("b", EDIT_B, review=True), flags=flags)
    wait_until(lambda: project.landed_tasks("feature") == ["a"])
    await_states(project, live, b="held")
    project.git("branch", "--force", "feature", project.base)
    project.supervise("review", "approve", "b")
    project.outcome(live)
    assert project.changed("feature") == ["pkg/b/b.txt"]


@pytest.mark.slow
def test_a_guest_that_waits_keeps_its_needs_when_the_user_commits(any_project):
    project = any_project
    old = project.run(task("a", EDIT_A), task("b", "touch pkg/b/new", needs="a", review=True)).json["run"]
    live = project.launch(task("b2", EDIT_B, review=True), flags=["--wait"])
    await_states(project, live, b2="held")
    project.supervise("review", "reject", "b", "-m", "again")
    project.commit({"mine": ""})
    project.supervise("review", "approve", "b2")
    project.outcome(live)
    assert (report(project, old)["b"]["attempts"], queue(project)) == (2, ["b"])


@pytest.mark.slow
def test_a_guest_is_resumed_on_the_terms_on_which_it_was_landed(any_project):
    project = any_project
    project.configure(check="test ! -e pkg/b/bad || test -e pkg/c/excuse")
    project.run(task("a", EDIT_A), task("b", "touch pkg/b/bad", needs="a"), expect=1)
    project.git("reset", "--hard", project.base)
    live = project.launch(lingering("c", "touch pkg/c/excuse"))
    project.wait_for("c")
    project.supervise("land", "b", "--force", "--check", "")
    live.terminate()
    project.outcome(live, 130)
    project.raise_flag("go")
    project.run(flags=["--resume"])
    assert project.landed_tasks() == ["b", "c"]


@pytest.mark.slow
def test_a_guest_that_met_an_obstacle_in_a_linked_worktree_is_resumed_there(any_project):
    project, linked = any_project, any_project.outside / "linked"
    project.git("worktree", "add", "-q", "-b", "feature", linked)
    project.set_tasks(task("b", EDIT_B, review=True))
    project.supervise("run", project.file, "--isolation", "copy", cwd=linked)
    live = project.launch(lingering("c", EDIT_C))
    project.wait_for("c")
    (linked / "pkg/b/b.txt").write_text("mine\n")
    project.supervise("review", "approve", "b", cwd=linked)
    project.raise_flag("go")
    assert project.outcome(live, 1).json["failed_guests"] == ["b"]
    assert "without success: b" in project.supervise("status").out
    project.git("-C", linked, "checkout", ".")
    project.run(flags=["--resume"])
    assert (linked / "pkg/b/b.txt").read_text() == "b\nedit\n"
