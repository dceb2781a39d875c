"""`supervise compare`"""

import signal as signals

import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task


@pytest.mark.slow
def test_every_run_starts_warm_from_one_commit_and_nothing_lands(project):
    project.configure(setup='echo setup >> "$OUT/events"', check="grep -q edit pkg/*/*.txt")
    seen = 'echo "child $(git rev-parse HEAD) $(cat pkg/a/a.txt | wc -l)" >> "$OUT/events"'
    project.set_tasks(task("a", seen, EDIT_A), task("b", EDIT_B))
    project.git("checkout", "-q", "--detach")
    flags = ("--jobs", "2,1", "--repeat", "2", "--isolation", project.isolation, "--json")
    result = project.supervise("compare", project.file, *flags).json
    assert [(run["jobs"], run["succeeded"]) for run in result["runs"]] == [(2, 2), (1, 2), (1, 2), (2, 2)]
    events = [line.split() for line in project.noted("events").splitlines()]
    assert events[0] == ["setup"]
    assert [event for event in events if event != ["setup"]] == [["child", project.base, "1"]] * 4
    assert result["winner"] is None and "--repeat 3" in result["missing"][0]
    assert result["serial_sum_seconds"] and set(result["settings"][0]["task_slowdowns"]) == {"a", "b"}
    assert project.git("for-each-ref", "--format=%(objectname)", "refs/heads") == project.base
    assert project.git("rev-parse", "HEAD") == project.base and not project.git("status", "--porcelain")
    said = project.supervise("report").out
    assert "landed on no branch" in said and "queued" in said


@pytest.mark.slow
def test_an_interrupted_comparison_is_no_business_of_run(any_project):
    any_project.set_tasks(task("a", EDIT_A, signal("began"), await_signal("go")))
    process = any_project.start("compare", any_project.file, "--jobs", "1,2", "--json")
    any_project.wait_for("began")
    process.send_signal(signals.SIGINT)
    result = any_project.finish(process, 130).json
    assert result["state"] == "interrupted" and len(result["runs"]) == 1 and not any_project.survivors()
    assert any_project.git("branch", "--format=%(refname:short)") == "main"
    any_project.raise_flag("go")
    outcome = any_project.run(flags=["--resume"])
    assert outcome.json["run"] != result["runs"][0]["run"] and outcome["a"]["attempts"] == 1


@pytest.mark.slow
def test_a_cool_down_can_be_interrupted_and_failures_are_named(any_project):
    any_project.set_tasks(task("a", "exit 7"))
    process = any_project.start("compare", any_project.file, "--jobs", "1,2", "--cooldown", "1h")
    lines = []
    wait_until(lambda: lines.append(process.stdout.readline()) or b"Cooling down for 1h" in lines[-1])
    process.send_signal(signals.SIGINT)
    assert "Interrupted after 1 of 2 runs" in any_project.finish(process, 130).out
    assert b"a  failed" in b"".join(lines)
    assert "no task succeeded" in any_project.supervise("compare", any_project.file, "-j", "1", expect=1).out


@pytest.mark.parametrize("flags", ["1,0", "2,2", "1,2 --repeat 0", "1,2 --cooldown soon"])
def test_bad_flags_start_nothing(sandbox, flags):
    assert "hint: " in sandbox.supervise("compare", "tasks.yaml", "--jobs", *flags.split(), expect=2).err
    assert not (sandbox.repo / ".git/supervise").exists()
