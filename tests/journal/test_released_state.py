"""What a released version left in a repository opens, resumes and lands."""

import pytest

from tests.journal.released import restore
from tests.run.looking import queue, report
from tests.run.project import Outcome

STORED = ["waiting", "parked", "interrupted", "killed"]


def cut_to(found, expected):
    """`found` without the keys that `expected` lacks, since JSON may gain keys."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: cut_to(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(cut_to, found, expected))
    return found


def landed(sandbox):
    return sorted(sandbox.git("log", "--format=%(trailers:key=Supervise-Task,valueonly)").split())


def started(sandbox):
    """The children that have run since the state was restored."""
    file = sandbox.outside / "started"
    return sorted(file.read_text().split()) if file.exists() else []


def resume(sandbox, expect=0):
    (sandbox.outside / "go").touch()
    return Outcome(sandbox.supervise("run", "--resume", "--json", expect=expect))


@pytest.mark.parametrize("name", STORED)
def test_it_opens_whole(sandbox, name):
    for expected in restore(sandbox, name):
        assert cut_to(report(sandbox, expected["run"]).json, expected) == expected
        for commit in (expected["head"], *(each["saved"] for each in expected["tasks"] if each["saved"])):
            sandbox.git("cat-file", "-e", commit)


@pytest.mark.slow
def test_saved_work_and_logs_are_shown(sandbox):
    restore(sandbox, "waiting")
    assert queue(sandbox) == ["held", "irreversible"]
    work, log = sandbox.supervise("show", "stray").out.split("Its log")
    assert "+stray" in work and "attempt 1" in log


@pytest.mark.slow
def test_held_and_rejected_work_lands_without_running_again(sandbox):
    run, _ = restore(sandbox, "waiting")
    tree = next(each["hold"]["subject"] for each in run["tasks"] if each["id"] == "held")
    sandbox.supervise("review", "approve", "held", "--tree", tree)
    sandbox.supervise("land", "stray", "--allow", "README.md")
    assert landed(sandbox) == ["held", "landed", "rescued", "stray"] and started(sandbox) == []
    assert sandbox.read("README.md") == "readme\nstray\n"
    after = report(sandbox, run["run"])
    assert after["held"]["state"] == after["stray"]["state"] == "landed"


@pytest.mark.slow
def test_a_waiting_run_goes_on_with_its_comment_and_its_approvals(sandbox):
    run, _ = restore(sandbox, "waiting")
    sandbox.supervise("review", "approve", "held")
    sandbox.supervise("review", "approve", "irreversible")
    outcome = resume(sandbox, expect=1)
    assert outcome.json["run"] == run["run"]
    assert (outcome["stray"]["state"], outcome["turned-back"]["state"]) == ("rejected", "held")
    assert "Rename the helper." in (sandbox.outside / "prompt").read_text()
    assert started(sandbox) == ["follower", "irreversible", "stray", "turned-back"]
    assert landed(sandbox) == ["follower", "held", "irreversible", "landed", "rescued"]


@pytest.mark.slow
def test_a_parked_run_resumes(sandbox):
    (run,) = restore(sandbox, "parked")
    assert "--resume" in sandbox.supervise("run", sandbox.outside / "tasks.yaml", expect=2).err
    assert resume(sandbox).json["run"] == run["run"]
    names = sorted(each["id"] for each in run["tasks"])
    assert landed(sandbox) == names and started(sandbox) == [name for name in names if name != "landed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["interrupted", "killed"])
def test_a_stopped_run_resumes_and_runs_only_what_had_not_finished(sandbox, name):
    (run,) = restore(sandbox, name)
    assert landed(sandbox) == []
    assert resume(sandbox).json["run"] == run["run"]
    assert started(sandbox) == ["cancelled", "follower"]
    sandbox.supervise("review", "approve", "held")
    assert landed(sandbox) == ["cancelled", "follower", "held", "landed", "unchecked"]
    assert sandbox.git("status", "--porcelain") == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["interrupted", "killed"])
def test_the_finished_work_of_a_stopped_run_lands(sandbox, name):
    (run,) = restore(sandbox, name)
    (sandbox.outside / "go").touch()
    sandbox.supervise("land", run["run"])
    assert landed(sandbox) == ["landed", "unchecked"] and started(sandbox) == []
    assert queue(sandbox) == ["held"]
