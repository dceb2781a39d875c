"""`land`, `doctor`, and what is kept of old runs."""

import time

import pytest

from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation, RunRecord
from supervisor.journal.store import Journal
from supervisor.run.retention import KEPT_DAYS, KEPT_RUNS, prune
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, task


@pytest.mark.slow
def test_land_judges_again_and_takes_drop_and_allow(project):
    project.configure({"lock": ""}, reserved="lock", check="! grep -q edit pkg/c/c.txt")
    project.run(task("a", EDIT_A, EDIT_B, EDIT_C, "echo x > lock"), expect=1)
    assert "3 paths outside" in project.supervise("land", "a", expect=1).out
    assert "check failed" in project.supervise("land", "a", "--allow", ".", expect=1).out
    assert project.changed() == []
    project.supervise("land", "a", "--allow", "pkg/b", "--allow", "lock", "--drop", "pkg/c/c.txt")
    assert project.changed() == ["lock", "pkg/a/a.txt", "pkg/b/b.txt"]
    project.supervise("audit", "--base", project.base, "--allow-reserved")


@pytest.mark.slow
def test_land_merges_with_later_commits_and_lands_once(any_project):
    any_project.configure({"pkg/a/a.txt": "1\n2\n3\n4\n5\n"})
    any_project.run(task("a", EDIT_A, "exit 1"), expect=1)
    any_project.commit({"pkg/a/a.txt": "1\n2\n3\n4\nfive\n"})
    assert "conflicts with later changes" in any_project.supervise("land", "a", expect=1).out
    any_project.commit({"pkg/a/a.txt": "one\n2\n3\n4\n5\n"})
    assert "matches no changed path" in any_project.supervise("land", "a", "--drop", "pkg/x", expect=2).err
    any_project.supervise("land", "a")
    assert "Nothing to land" in any_project.supervise("land", "a").out
    assert any_project.run(flags=["--resume"])["a"]["attempts"] == 1
    assert any_project.read("pkg/a/a.txt") == "one\n2\n3\n4\n5\nedit\n"


def test_land_run_delivers_what_an_obstacle_held_back(any_project):
    any_project.write({"pkg/a/a.txt": "mine\n"})
    run = any_project.run(task("a", EDIT_A), task("a2", EDIT_A), task("b", EDIT_C), expect=1).json["run"]
    any_project.git("checkout", "pkg/a/a.txt")
    any_project.supervise("land", run)
    assert any_project.landed_tasks() == ["a", "a2"]
    assert any_project.git("branch", "--list", "supervise/*") == ""
    assert "no task or run" in any_project.supervise("land", "nothing", expect=2).err


def test_doctor_says_which_isolation_works_and_what_would_stop_a_run(any_project):
    any_project.require_overlay()
    assert "auto takes overlay" in any_project.supervise("doctor").out
    any_project.env["SUPERVISE_NO_NAMESPACES"] = "1"
    any_project.write({"tasks.yaml": "taks: []"})
    text = any_project.supervise("doctor", expect=2).out
    assert "auto takes copy" in text and "SUPERVISE_NO_NAMESPACES" in text and "did you mean 'tasks'" in text


def test_doctor_names_a_package_manager_that_is_not_installed(any_project):
    any_project.configure(setup="(cd pkg && melos bootstrap)", check="echo melos is fine")
    text = any_project.supervise("doctor", "--quick").out
    assert "'setup' needs what is not on PATH: melos" in text and "'check' needs" not in text


def test_only_runs_past_both_bounds_are_forgotten(any_project):
    repo = Repository.find(any_project.repo)
    journal = Journal(repo.state_dir, create=True)
    long_ago = time.time() - (KEPT_DAYS + 1) * 86400
    runs = [
        ("old", long_ago, "finished"),
        ("unfinished", long_ago, "interrupted"),
        ("young", time.time(), "finished"),
    ]
    runs += [(f"newest-{number}", long_ago, "finished") for number in range(KEPT_RUNS)]
    for name, started, state in runs:
        journal.write(name, RunRecord(name, started, "", "", "main", Invocation(), state=state))
    for name in ("old", "young"):
        any_project.git("update-ref", f"refs/supervise/{name}/tip", "HEAD")
    assert prune(repo, journal) == 1
    assert {run.id for run in journal.runs()} == {name for name, _, _ in runs[1:]}
    assert (
        any_project.git("for-each-ref", "--format=%(refname)", "refs/supervise") == "refs/supervise/young/tip"
    )
