"""Several runs of a check at once: in blame, on top of a landing, and before review."""

import contextlib

import pytest

from tests.agents.network import Network
from tests.harness import wait_until
from tests.run.fixed_port import run_with_a_fixed_port
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, EDITED, await_signal, signal, task


def adding(words):
    return [task(f"t{n}", f"echo {word} > pkg/t{n}", paths=f"pkg/t{n}") for n, word in enumerate(words)]


@pytest.mark.parametrize("broken", [{0}, pytest.param({2, 5}, marks=pytest.mark.slow)])
def test_blame_tries_several_stacks_at_once(any_project, broken):
    check = 'echo + >> "$OUT/log"; sleep 0.3; echo - >> "$OUT/log"; ! grep -rq broken pkg'
    any_project.configure(check=check, check_jobs=3, regenerate="ls pkg > lock", discard="lock")
    tasks = adding("broken" if n in broken else "fine" for n in range(6))
    outcome = any_project.run_together(*tasks, expect=1)
    assert outcome.states == {f"t{n}": "check_failed" if n in broken else "landed" for n in range(6)}
    assert any_project.read("lock").split() == [*"abc", *(f"t{n}" for n in range(6) if n not in broken)]
    assert "+\n+\n" in any_project.noted("log")


def test_of_two_that_fail_only_together_the_later_is_blamed(any_project):
    any_project.configure(check=f"case {EDITED} in a*c) false;; esac", check_jobs=4)
    outcome = any_project.run_together(task("a", EDIT_A), task("b", EDIT_B), task("c", EDIT_C), expect=1)
    assert outcome.states == {"a": "landed", "b": "landed", "c": "check_failed"}


@pytest.mark.slow
def test_a_check_that_cannot_run_beside_itself_blames_nobody(any_project):
    check = 'flock -n "$OUT/port" sleep 0.3 && ! grep -rq broken pkg'
    any_project.configure(check=check, check_jobs=4)
    outcome = any_project.run_together(*adding(["fine"] * 4 + ["broken"]), expect=1)
    assert any_project.landed_tasks() == ["t0", "t1", "t2", "t3"]
    assert outcome["t4"]["state"] == "check_failed"


def test_a_pass_that_another_run_may_have_helped_does_not_undo_a_failure(any_project):
    # As with a shared server: the run on the tip replaces what the run on a has put there.
    on_a = 'echo broken > "$OUT/served"; sleep 0.6; ! grep -q broken "$OUT/served"'
    on_the_tip = 'sleep 0.3; echo fine > "$OUT/served"'
    any_project.configure(check=f'if [ -n "{EDITED}" ]; then {on_a}; else {on_the_tip}; fi', check_jobs=2)
    assert any_project.run(task("a", EDIT_A), expect=1).states == {"a": "check_failed"}


@pytest.mark.slow
def test_checks_that_serve_on_a_fixed_port_never_test_each_others_trees(any_project):
    try:  # or the runs of other tests would see the port too
        network = Network()
    except OSError as error:
        pytest.skip(str(error))
    with contextlib.closing(network):
        any_project.box.prefix = network.prefix
        run_with_a_fixed_port(any_project)


def test_a_flaky_check_blames_nobody_in_a_stack(any_project):
    any_project.configure(checks={"x": {"run": '! mkdir "$OUT/once"'}, "y": {"run": ":"}}, check_jobs=4)
    assert "the check 'x' failed and then passed" in any_project.run_together(*adding("abcde")).text


def test_a_new_result_is_checked_on_top_of_one_that_is_still_being_checked(project):
    # The check of a alone cannot end before that of a and b has begun.
    check = f"""echo {EDITED} $SUPERVISE_BASE >> "$OUT/log"; {signal(EDITED)}; {await_signal("ab")}"""
    base = project.configure(check=check, check_jobs=2)
    outcome = project.run(task("a", EDIT_A), task("b", await_signal("a"), EDIT_B))
    assert project.noted("log") == f"a {base}\nab {base}\n" and outcome.json["checks"] == 2
    assert project.landed_tasks() == ["a", "b"]


def test_a_pass_on_top_of_work_that_fails_lands_nothing_unchecked(any_project):
    check = (
        f"""{signal(EDITED)}; case {EDITED} in a) {await_signal("ab")}; false;; b) {signal("own")};; esac"""
    )
    any_project.configure(check=check, check_jobs=2)
    outcome = any_project.run(task("a", EDIT_A), task("b", await_signal("a"), EDIT_B), expect=1)
    assert outcome.states == {"a": "check_failed", "b": "landed"} and any_project.noted("own") == ""


def test_a_check_that_is_of_no_more_use_is_stopped(any_project):
    checks = {
        "slow": {"run": f"case {EDITED} in a) {signal('begun')}; sleep 600;; esac", "owner": "a"},
        "quick": {"run": f'case {EDITED} in a) {await_signal("begun")}; test -e "$OUT/again";; esac'},
    }
    any_project.configure(checks=checks, check_jobs=2)
    outcome = any_project.run(task("a", EDIT_A), expect=1)
    assert outcome["a"]["reason"] == "the check 'quick' exited with status 1" and not any_project.survivors()
    assert [use["abandoned"] for use in outcome.json["check_times"] if use["name"] == "slow"] == [1]


def test_work_that_fails_the_check_never_reaches_the_reviewer(project):
    project.configure(check="if grep -q broken pkg/a/a.txt; then echo the check objects; false; fi")
    steps = (
        'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"',
        "echo $SUPERVISE_ATTEMPT | sed s/1/broken/ > pkg/a/a.txt",
    )
    held = {"held": 'echo held >> "$OUT/notified"'}
    outcome = project.run(task("a", *steps, review=True, retries=1), notify=held)
    assert (outcome["a"]["state"], outcome["a"]["hold"]["attempt"]) == ("held", 2)
    assert "the check objects" in project.noted("prompt") and project.noted("notified") == "held\n"
    assert project.changed() == []


def test_work_for_review_is_checked_with_what_has_landed_meanwhile(any_project):
    any_project.configure(check=f"test {EDITED}x != abx")
    tasks = task("a", EDIT_A), task("c", signal("landed"), needs="a")
    outcome = any_project.run(*tasks, task("b", await_signal("landed"), EDIT_B, review=True), expect=1)
    assert (outcome["b"]["state"], outcome["b"]["hold"]) == ("check_failed", None)


def test_the_reviewer_is_told_when_the_base_fails(any_project):
    any_project.configure(check="false")
    outcome = any_project.run(task("a", EDIT_A, review=True))
    assert outcome["a"]["reason"] == "awaits review, unchecked: the base already fails the check"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_check_before_review_ends_with_its_task_or_its_run(any_project, ending):
    project = any_project
    project.configure(check=f'[ -e "$OUT/begun" ] || {{ {signal("begun")}; sleep 600; }}')
    process = project.launch(task("a", EDIT_A, 'echo >> "$OUT/attempts"', review=True))
    project.wait_for("begun")
    if ending == "stop":
        project.supervise("stop", "a")
        assert project.outcome(process, expect=1).states == {"a": "cancelled"} and not project.survivors()
        return
    process.kill()
    process.communicate()
    wait_until(lambda: not project.survivors())
    assert project.run(flags=["--resume"]).states == {"a": "held"} and project.noted("attempts") == "\n"
