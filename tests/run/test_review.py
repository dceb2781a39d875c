"""Gates, the review queue, irreversible tasks, and a branch per task."""

import subprocess

import pytest

from tests.harness import SUPERVISE, wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, Project, task


def queue(project):
    return [each["id"] for each in project.supervise("review", "list", "--json").json["tasks"]]


def states(project):
    return {each["id"]: each["state"] for each in project.supervise("report", "--json").json["tasks"]}


def test_a_gate_turns_work_back_and_its_own_edits_never_land(project):
    steps = (
        EDIT_A,
        'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"',
        "[ $SUPERVISE_ATTEMPT = 1 ] || touch pkg/a/ok",
    )
    gates = ["touch report", "[ -e pkg/a/ok ] || { echo one test fails; false; }"]
    outcome = project.run(
        task("a", *steps, gates=gates, retries=1),
        task("b", EDIT_B, gates="echo formatted >> pkg/b/b.txt", review=True),
        expect=1,
    )
    assert outcome.states == {"a": "landed", "b": "check_failed"} and "pkg/b/b.txt" in outcome["b"]["reason"]
    assert "one test fails" in project.noted("prompt")
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/ok"]
    assert project.at(outcome["b"]["saved"], "pkg/b/b.txt") == "b\nedit"


@pytest.mark.slow
def test_gates_and_review_in_a_shared_tree(sandbox):
    shared = Project(sandbox, "shared")
    gate = "grep -q edit pkg/a/a.txt"
    outcome = shared.run(task("a", EDIT_A, gates=gate, review=True), task("b", EDIT_B, gates=gate), expect=1)
    assert outcome.states == {"a": "held", "b": "check_failed"}
    shared.supervise("review", "approve", "a")
    assert shared.changed() == ["pkg/a/a.txt"] and shared.git("status", "--porcelain") == ""


def test_held_work_outlives_its_run_and_is_decided_in_the_terminal(any_project):
    project = any_project
    project.configure(check='echo checked >> "$OUT/checks"')
    told = 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"'
    notify = 'echo "$SUPERVISE_TASK|$SUPERVISE_SUMMARY" >> "$OUT/notified"'
    outcome = project.run(
        task("a", EDIT_A, "echo '$(touch pwned)'", review=True, gates="true"),
        task("a2", EDIT_A),
        task("b", "rm pkg/b/b.txt", told),
        task("c", EDIT_C, review=True),
        review={"deletions": True, "max_waiting": 1, "notify": notify},
        jobs=1,
    )
    assert outcome.states == {"a": "held", "a2": "pending", "b": "held", "c": "pending"}
    assert "a|$(touch pwned)\n" in project.noted("notified") and project.noted("checks") == "checked\n" * 2
    project.supervise("clean")
    assert (
        "not what you were shown"
        in project.supervise("review", "approve", "a", "--tree", "f" * 9, expect=2).err
    )

    answers = {"a": "\na\n", "b": "r\nKeep that file.\n"}
    keys = "".join(answers[name] for name in queue(project))  # their checks may end in either order
    walk = subprocess.run(
        [SUPERVISE, "review"], cwd=project.repo, env=project.env, input=keys, capture_output=True, text=True
    )
    assert walk.returncode == 0 and "\n+edit\n" in walk.stdout and "gate: true" in walk.stdout, walk.stderr
    assert states(project) == {"a": "landed", "a2": "pending", "b": "rejected", "c": "pending"}
    assert project.changed() == ["pkg/a/a.txt"] and project.noted("checks") == "checked\n" * 3
    assert "Waiting for a person" in project.supervise("report").out

    assert project.run(flags=["--resume"]).states == {
        "a": "landed",
        "a2": "landed",
        "b": "held",
        "c": "pending",
    }
    assert "Keep that file." in project.noted("prompt") and "deleted file" in project.noted("prompt")


def test_an_approval_does_not_cover_a_merge_with_later_changes(any_project):
    any_project.configure({"pkg/a/a.txt": "1\n2\n3\n4\n5\n"})
    any_project.run(task("a", EDIT_A, review=True))
    any_project.commit({"pkg/a/a.txt": "one\n2\n3\n4\n5\n"})
    assert "pkg/a/a.txt" in any_project.supervise("review", "approve", "a", expect=1).out
    assert states(any_project) == {"a": "failed"} and "edit" not in any_project.read("pkg/a/a.txt")


@pytest.mark.slow
def test_a_waiting_run_takes_decisions_as_they_come(any_project):
    project = any_project
    run = project.launch(
        task("a", "echo $SUPERVISE_ATTEMPT > pkg/a/a.txt", review=True),
        task("b", EDIT_B),
        task("c", EDIT_C, 'echo ran >> "$OUT/published"', needs="a", irreversible=True),
        flags=["--wait"],
        review={"notify": 'touch "$OUT/$SUPERVISE_TASK"'},
    )
    project.wait_for("a")
    wait_until(lambda: project.changed() == ["pkg/b/b.txt"])
    (project.outside / "a").unlink()
    project.supervise("review", "reject", "a", "-m", "again")
    project.wait_for("a")
    project.supervise("review", "approve", "a")
    project.wait_for("c")
    assert not (project.outside / "published").exists()
    project.supervise("review", "approve", "c")
    assert set(project.outcome(run).states.values()) == {"landed"}
    assert project.read("pkg/a/a.txt") == "2\n" and project.noted("published") == "ran\n"


@pytest.mark.slow
def test_an_irreversible_task_needs_its_own_approval_each_time(any_project):
    project = any_project
    publish = task("c", 'echo ran >> "$OUT/published"', "false", irreversible=True)
    project.run(publish, task("a", EDIT_A, review=True), defaults={"retries": 3})
    assert "never approved in bulk" in project.supervise("review", "approve", "a", "c", expect=2).err
    project.supervise("review", "reject", "a")
    project.supervise("review", "approve", "c")
    assert project.run(publish | {"run": "echo other"}, flags=["--resume"], expect=1).states["c"] == "held"
    project.run(publish, flags=["--resume"], expect=1)
    project.supervise("review", "approve", "c")
    assert project.run(flags=["--resume"], expect=1)["c"]["state"] == "failed"
    assert project.run(flags=["--resume"], expect=1).states["c"] == "held" and queue(project) == ["c"]
    assert project.noted("published") == "ran\n"


def test_spacing_staggers_reviewed_work(any_project):
    outcome = any_project.run(
        task("a", EDIT_A), task("b", EDIT_B), defaults={"review": True}, review={"spacing": "1s"}
    )
    assert outcome.states == {"a": "held", "b": "held"}
    assert outcome["b"]["seconds"]["queued"] >= 0.9


def test_each_task_can_get_a_checked_branch_of_its_own(any_project):
    project = any_project
    project.configure(check="! grep -q broken pkg/c/c.txt")
    tasks = (
        task("a", EDIT_A),
        task("b", EDIT_B),
        task("c", EDIT_C, needs=["a", "b"]),
        task("c breaks", "echo broken > pkg/c/c.txt"),
        task("a2", "touch pkg/a/x", review=True),
    )
    outcome = project.run(*tasks, flags=["--branch", "agent/{task}"], expect=1)
    project.supervise("review", "approve", "a2")
    assert outcome["b"]["branch"] == "agent/b" and outcome["c breaks"]["state"] == "check_failed"
    branches = project.git("branch", "--format=%(refname:short)").split()
    assert {branch: project.landed_tasks(branch) for branch in branches} == {
        "main": [],
        **{f"agent/{name}": [name] for name in ("a", "a2", "b")},
        "agent/c": ["a", "b", "c"],
    }
    assert "agent/a" in project.run(flags=["--branch", "agent/{task}"], expect=2).text
