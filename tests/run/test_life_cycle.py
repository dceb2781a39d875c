"""A task's life across interruptions, later runs, the user's own git commands and errors."""

import json
import re
import time
from signal import SIGCONT, SIGINT, SIGSTOP

import pytest

from tests.dashboard.serving import Dashboard
from tests.harness import wait_until
from tests.run.looking import await_states, queue, report
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task

IS_MENDED = 'test -e "$OUT/mended"'
STRAY = "echo stray >> README.md"
TURNED_BACK = re.compile("review|turned")


def interrupt_with_alpha_landed(project, beta, *others):
    """`beta` is held, and `c` is under way. Returns the run's id."""
    run = project.launch(task("alpha", EDIT_A), beta, task("c", await_signal("go"), EDIT_C), *others)
    await_states(project, run, alpha="landed", beta="held", c="running")
    run.send_signal(SIGINT)
    outcome = project.outcome(run, 130)
    assert project.landed_tasks() == []
    return outcome.json["run"]


def start_afresh(project):
    project.run(task("c2", "touch pkg/c/new"), flags=["--fresh"])


@pytest.mark.slow
def test_an_approval_does_not_deliver_abandoned_work(any_project):
    project = any_project
    old = interrupt_with_alpha_landed(project, task("beta", EDIT_B, review=True, after="alpha"))
    start_afresh(project)
    project.supervise("review", "approve", "beta")
    assert project.landed_tasks() == ["c2", "beta"]
    assert project.changed() == ["pkg/b/b.txt", "pkg/c/new"]
    after = report(project, old)
    assert (after["alpha"]["delivered"], after["beta"]["delivered"]) == (False, True)


@pytest.mark.slow
def test_work_that_needs_abandoned_work_is_approved_only_once_that_has_landed(any_project):
    project = any_project
    old = interrupt_with_alpha_landed(project, task("beta", EDIT_B, review=True, needs="alpha"))
    start_afresh(project)
    assert "alpha" in project.supervise("review", "approve", "beta", expect=2).err
    assert queue(project) == ["beta"] and project.landed_tasks() == ["c2"]

    project.supervise("land", "alpha", "--run", old)
    project.supervise("review", "approve", "beta")
    assert project.landed_tasks() == ["c2", "alpha", "beta"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("beta", "delivered"),
    [
        pytest.param(task("beta", EDIT_B, after="alpha"), ["beta"], id="unrelated"),
        pytest.param(task("beta", EDIT_B, needs="alpha"), ["alpha", "beta"], id="needs it"),
        pytest.param(
            task("beta", EDIT_A, EDIT_B, owner=["a", "b"], after="alpha"), ["alpha", "beta"], id="same file"
        ),
    ],
)
def test_an_approval_brings_along_only_what_the_work_rests_on(any_project, beta, delivered):
    project = any_project
    follower = task("b2", "cp pkg/b/b.txt pkg/b/seen", needs="beta")
    interrupt_with_alpha_landed(project, beta | {"review": True}, follower)
    project.supervise("review", "approve", "beta")
    assert project.landed_tasks() == delivered

    project.raise_flag("go")
    assert set(project.run(flags=["--resume"]).states.values()) == {"landed"}
    assert sorted(project.landed_tasks()) == ["alpha", "b2", "beta", "c"]
    assert project.read("pkg/b/seen") == "b\nedit\n"
    assert project.read("pkg/a/a.txt").count("edit") == 1 + (EDIT_A in beta["run"])


@pytest.mark.slow
def test_held_work_does_not_land_without_a_need_that_failed_the_check(any_project):
    project = any_project
    project.configure(check=IS_MENDED)
    outcome = project.run(task("alpha", EDIT_A), task("beta", EDIT_B, needs="alpha", review=True), expect=1)
    assert outcome.states == {"alpha": "check_failed", "beta": "held"}

    project.raise_flag("mended")
    for command in (("review", "approve"), ("land",)):
        assert "alpha" in project.supervise(*command, "beta", expect=2).err
        assert queue(project) == ["beta"] and project.landed_tasks() == []
    project.supervise("land", "beta", "--force")
    assert project.landed_tasks() == ["beta"] and queue(project) == []


def run_another_file(project, *tasks):
    file = project.outside / "other.yaml"
    file.write_text(json.dumps({"tasks": tasks}))
    return project.supervise("run", file, "--json", "--isolation", project.isolation).json["run"]


#: A task that a run leaves held, a decision that lets its child start, and its state after that.
DECISIONS = {
    "comment": (
        task("alpha", EDIT_A, 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"', review=True),
        ("reject", "alpha", "-m", "Rename the helper."),
        {"state": "held", "attempts": 2},
    ),
    "irreversible": (
        task("alpha", EDIT_A, irreversible=True),
        ("approve", "alpha"),
        {"state": "landed", "attempts": 1},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("decision", DECISIONS)
@pytest.mark.parametrize("newer_run", ["of another file", "of the same file", "live"])
def test_a_decision_on_an_older_run_is_acted_on(any_project, decision, newer_run):
    project = any_project
    alpha, words, expected = DECISIONS[decision]
    old = project.run(alpha).json["run"]

    def was_acted_on():
        return expected.items() <= report(project, old)["alpha"].items()

    if newer_run == "live":
        live = project.launch(task("b", EDIT_B, review=True), flags=["--wait"])
        new = await_states(project, live, b="held").json["run"]
        project.supervise("review", *words)
        wait_until(was_acted_on)
        project.supervise("review", "approve", "b")
        if decision == "comment":  # or the run may stay for this review too
            project.supervise("review", "approve", "alpha")
        project.outcome(live)
        assert sorted(project.landed_tasks()) == ["alpha", "b"]
    else:
        if newer_run == "of another file":
            new = run_another_file(project, task("b", EDIT_B))
        else:
            new = project.run(task("b", EDIT_B)).json["run"]
        project.supervise("review", *words)
        project.supervise("run", "--resume")
        assert was_acted_on()
        assert project.landed_tasks() == (["b"] if decision == "comment" else ["b", "alpha"])

    assert report(project, new).states == {"b": "landed"}
    if decision == "comment":
        assert "Rename the helper." in project.noted("prompt")


@pytest.mark.slow
def test_an_older_run_is_resumed_by_name(any_project):
    project = any_project
    old = project.run(task("a", EDIT_A), task("c", IS_MENDED, EDIT_C), expect=1).json["run"]
    run_another_file(project, task("b", EDIT_B))
    project.raise_flag("mended")
    assert project.supervise("run", "--resume", "--run", old, "--json").json["run"] == old
    assert project.landed_tasks() == ["a", "b", "c"]


def land_alpha_and_fail_the_rest(project):
    """`a2` lands first, so that `alpha` is the newest commit."""
    outcome = project.run(
        task("a2", "touch pkg/a/new"),
        task("alpha", EDIT_A, after="a2"),
        task("beta", IS_MENDED, EDIT_B, needs="alpha"),
        task("c", IS_MENDED, EDIT_C),
        expect=1,
    )
    assert project.landed_tasks() == ["a2", "alpha"]
    project.raise_flag("mended")
    return outcome.json["run"]


@pytest.mark.slow
def test_a_commit_that_the_user_dropped_stays_dropped(any_project):
    project = any_project
    run = land_alpha_and_fail_the_rest(project)
    project.git("reset", "-q", "--hard", "HEAD~")
    resumed = project.supervise("run", "--resume", expect=None)
    assert project.landed_tasks() == ["a2", "c"] and project.read("pkg/a/a.txt") == "a\n"
    assert resumed.status == 1 and "alpha" in resumed.text
    after = report(project, run)
    assert (after["a2"]["delivered"], after["alpha"]["delivered"]) == (True, False)
    assert after["beta"]["state"] == "skipped"


@pytest.mark.slow
@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param("echo better > pkg/a/a.txt; git commit -qa --amend --no-edit", id="amended"),
        pytest.param("git reset -q --soft HEAD~2; git commit -qm 'Both at once'", id="squashed"),
    ],
)
def test_a_commit_that_the_user_rewrote_counts_as_landed(any_project, rewrite):
    project = any_project
    run = land_alpha_and_fail_the_rest(project)
    project.sh(rewrite)
    theirs = project.git("rev-parse", "HEAD")
    project.run(flags=["--resume"])
    assert project.git("rev-parse", "HEAD~2") == theirs
    assert project.changed(since=theirs) == ["pkg/b/b.txt", "pkg/c/c.txt"]
    assert report(project, run)["beta"]["delivered"] is True


@pytest.mark.slow
def test_land_runs_the_gates_unless_it_is_forced(any_project):
    project = any_project
    first = project.run(
        task("a", EDIT_A, STRAY, gates="false"),
        task("b", EDIT_B, STRAY, gates='cp pkg/b/b.txt "$OUT/gated"'),
        expect=1,
    )
    run = first.json["run"]
    assert "gate" in project.supervise("land", "a", "--drop", "README.md", expect=1).text
    assert project.changed() == []
    after = report(project, run)["a"]
    assert (after["state"], after["reason"]) == ("rejected", first["a"]["reason"])

    assert "gate" in project.supervise("land", "a", "--drop", "README.md", "--force").text
    project.supervise("land", "b", "--drop", "README.md")
    assert project.landed_tasks() == ["a", "b"] and project.noted("gated") == "b\nedit\n"


@pytest.mark.slow
def test_land_answers_for_the_run_that_the_work_came_from(any_project):
    project = any_project
    project.configure(check=f"{IS_MENDED} || ! grep -q edit pkg/a/a.txt")
    first = project.run(task("a", EDIT_A, "false"), expect=1)
    run = first.json["run"]
    project.supervise("land", "a", expect=1)
    after = report(project, run)["a"]
    assert (after["state"], after["reason"]) == ("failed", first["a"]["reason"]) and project.changed() == []

    project.raise_flag("mended")
    landed = project.supervise("land", "a", "--json").json
    assert (landed["kind"], landed["run"]) == ("land", run)
    assert report(project, run).states == {"a": "landed"} and project.landed_tasks() == ["a"]


@pytest.mark.slow
def test_work_that_a_reviewer_turned_back_lands_only_by_name(any_project):
    project = any_project
    project.configure(check=f"{IS_MENDED} || ! grep -q edit pkg/b/b.txt")
    run = project.run(task("alpha", EDIT_A, review=True), task("b", EDIT_B), expect=1).json["run"]
    project.supervise("review", "reject", "alpha")
    project.raise_flag("mended")

    whole = project.supervise("land", run, expect=None)
    assert project.landed_tasks() == ["b"]
    assert "alpha" in whole.text and TURNED_BACK.search(whole.text)
    assert TURNED_BACK.search(project.supervise("land", "alpha").text)
    assert project.landed_tasks() == ["b", "alpha"]


def sign_with_a_key_that_is_unplugged(project):
    """Until $OUT/mended exists it fails for a task's commit alone, so a trial signature gives no warning."""
    signer = project.outside / "signer"
    signer.write_text(
        "#!/bin/sh\nfor commit; do :; done\n"
        f'if ! {IS_MENDED} && grep -q Supervise-Task "$commit"; then echo key unplugged >&2; exit 1; fi\n'
        'exec ssh-keygen "$@"\n'
    )
    signer.chmod(0o755)
    project.sh(
        """
        ssh-keygen -q -t ed25519 -N '' -f "$OUT/key"
        git config gpg.format ssh; git config gpg.ssh.program "$OUT/signer"
        git config user.signingKey "$OUT/key"; git config commit.gpgSign true
        """
    )


def says_killed(project):
    return "killed" in project.supervise("status").text + report(project).text


@pytest.mark.slow
@pytest.mark.parametrize("place", ["terminal", "dashboard"])
def test_an_error_in_an_approval_puts_the_work_back_in_the_queue(any_project, place):
    project = any_project
    project.run(task("a", EDIT_A, review=True))
    sign_with_a_key_that_is_unplugged(project)
    dashboard = Dashboard(project) if place == "dashboard" else None

    def approve(expect):
        if not dashboard:
            return project.supervise("review", "approve", "a", expect=expect).text
        (entry,) = dashboard.get("state")["waiting"]
        return json.dumps(dashboard.outcome(dashboard.decide(entry, True)))

    answer = approve(expect=2)
    assert "key unplugged" in answer and "killed" not in answer
    assert queue(project) == ["a"] and project.changed() == []
    assert not says_killed(project)

    project.raise_flag("mended")
    assert "landed" in approve(expect=0)
    assert project.landed_tasks() == ["a"]


@pytest.mark.slow
def test_an_error_in_a_run_is_not_taken_for_a_kill(any_project):
    project = any_project
    sign_with_a_key_that_is_unplugged(project)
    assert "key unplugged" in project.run(task("a", EDIT_A), expect=2).text
    assert not says_killed(project)
    project.raise_flag("mended")
    assert "killed" not in project.run(flags=["--resume"]).text
    assert project.landed_tasks() == ["a"]


@pytest.mark.slow
def test_an_irreversible_task_does_not_wait_for_an_unrelated_review(any_project):
    project = any_project
    publish = task("c", 'echo ran >> "$OUT/published"', "false", irreversible=True)
    project.run(task("a", EDIT_A, review=True), publish)
    assert queue(project) == ["a", "c"]

    project.supervise("review", "approve", "c")
    assert project.run(flags=["--resume"], expect=1).states == {"a": "held", "c": "failed"}
    again = project.run(flags=["--resume"])
    assert again.states == {"a": "held", "c": "held"} and "ran before" in again["c"]["reason"]
    assert project.noted("published") == "ran\n"


@pytest.mark.slow
def test_what_ended_in_time_does_not_time_out_while_the_supervisor_is_suspended(any_project):
    project, timeout = any_project, 4

    def pause(name):
        return "; ".join([signal(f"{name} began"), await_signal("go"), signal(f"{name} ended")])

    run = project.launch(
        task("a", EDIT_A, pause("child")),
        task("b", EDIT_B, gates=[pause("gate")]),
        defaults={"timeout": timeout},
    )
    project.wait_for("child began")
    project.wait_for("gate began")
    time.sleep(0.3)  # so that the supervisor has begun to count
    run.send_signal(SIGSTOP)
    try:
        project.raise_flag("go")
        project.wait_for("child ended")
        project.wait_for("gate ended")
        time.sleep(timeout + 0.5)
    finally:
        run.send_signal(SIGCONT)
    assert project.outcome(run).states == {"a": "landed", "b": "landed"}


@pytest.mark.slow
def test_running_a_file_again_says_what_has_landed_already(any_project):
    project = any_project
    assert "already" not in project.run(task("alpha", EDIT_A)).text
    project.set_tasks(task("alpha", EDIT_A), task("beta", EDIT_B))
    again = project.supervise("run", project.file, "--isolation", project.isolation).text
    said = [line for line in again.splitlines() if "already" in line]
    assert said and all("alpha" in line and "beta" not in line for line in said)
    assert "--resume" in again
    project.run(flags=["--only", "beta"])
    assert "beta, alpha already landed" in project.run().text


@pytest.mark.slow
def test_an_approval_to_start_is_set_aside_by_a_new_run_of_the_task(any_project):
    project = any_project
    project.run(task("a", 'echo ran >> "$OUT/log"', irreversible=True))
    project.supervise("review", "approve", "a")
    project.run(flags=["--fresh", "--isolation", "shared", "--base", "HEAD"], expect=2)  # it never starts
    assert "set aside" in project.run(flags=["--fresh"]).text
    project.supervise("review", "approve", "a")
    project.run(flags=["--resume"])
    assert project.noted("log") == "ran\n"


@pytest.mark.slow
def test_undelivered_work_does_not_reach_the_branch_without_its_need(any_project):
    project = any_project
    project.write({"pkg/b/b.txt": "mine\n"})
    project.run(task("a", EDIT_A), task("b", EDIT_B, needs="a"), expect=1)
    project.git("checkout", "pkg/b/b.txt")
    project.supervise("land", "a")
    project.git("reset", "--hard", project.base)
    assert "b needs a" in project.run(flags=["--resume"], expect=1).json["obstacle"]
    assert "b needs a" in project.supervise("land", "b", expect=2).err and project.changed() == []
    project.supervise("land", "a")
    project.supervise("land", "b")
    assert project.landed_tasks() == ["a", "b"]


@pytest.mark.slow
def test_resume_delivers_approved_work_that_met_an_obstacle_but_not_rewritten_work(any_project):
    project = any_project
    project.write({"pkg/a/a.txt": "mine\n", "pkg/b/b.txt": "mine\n"})
    run = project.run(task("a", EDIT_A), task("b", EDIT_B, review=True), expect=1).json["run"]
    project.supervise("review", "approve", "b", expect=1)
    project.git("checkout", ".")
    rewritten = project.git("commit-tree", "-p", project.base, "-m", "Mine", "HEAD^{tree}").strip()
    project.git("branch", "--force", f"supervise/{run}", rewritten)
    assert "no longer has a" in project.run(flags=["--resume"], expect=2).text
    project.git("branch", "-D", f"supervise/{run}")
    project.run(flags=["--resume"])
    assert project.landed_tasks() == ["a", "b"]


@pytest.mark.slow
def test_neither_a_base_nor_a_deleted_branch_brings_dropped_commits_back(any_project):
    project, later = any_project, task("b", 'test -e "$OUT/go"', EDIT_B)
    project.commit({"dropped": ""})
    project.run(task("a", EDIT_A), task("c", EDIT_C, review=True), flags=["--base", "HEAD"])
    project.git("reset", "--hard", project.base)
    project.supervise("review", "approve", "c")
    assert project.changed() == ["pkg/c/c.txt"]

    project.run(task("a", EDIT_A), later, flags=["--branch", "feature"], expect=1)
    project.git("branch", "-D", "feature")
    project.raise_flag("go")
    project.run(flags=["--resume"])
    assert project.landed_tasks("feature") == ["c", "b"]


@pytest.mark.slow
def test_a_run_fails_if_what_it_took_up_for_a_person_does(any_project):
    project = any_project
    project.run(task("a", "exit 3", irreversible=True))
    project.run(task("b", EDIT_B))
    project.supervise("review", "approve", "a")
    assert project.run(flags=["--resume"], expect=1).json["failed_guests"] == ["a"]


@pytest.mark.slow
def test_a_chain_of_needs_is_landed_with_one_check_and_never_in_part(any_project):
    project = any_project
    project.configure(check='! { test -e "$OUT/strict" && grep -q edit pkg/a/a.txt; }')
    project.write({"pkg/a/a.txt": "mine\n"})
    run = project.run(task("a", EDIT_A), task("b", EDIT_B, needs="a"), expect=1).json["run"]
    project.git("checkout", ".")
    project.raise_flag("strict")
    project.supervise("land", run, expect=1)
    assert project.changed() == []
    (project.outside / "strict").unlink()
    assert project.supervise("land", run, "--json").json["checks"] == 1
    assert project.landed_tasks() == ["a", "b"]


def test_work_is_turned_back_but_not_approved_while_ownership_yaml_is_broken(project):
    project.run(task("a", EDIT_A), task("b", EDIT_B), defaults={"review": True})
    project.write({"ownership.yaml": "owners: [\n"})
    assert "ownership.yaml" in project.supervise("review", "approve", "a", expect=2).text
    project.supervise("review", "reject", "b", "-m", "try again")
    assert queue(project) == ["a"] and report(project)["b"]["state"] == "rejected"


def test_the_name_of_the_checked_out_branch_is_no_pattern(project):
    project.git("switch", "-qc", "agent/{task}")
    assert project.run(task("a", EDIT_A))["a"]["branch"] == "agent/{task}"
    assert project.read("pkg/a/a.txt") == "a\nedit\n"
