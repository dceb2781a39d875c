"""Named checks: which run, what they are told, and what is reported of them."""

import json
from collections import Counter

import pytest

from boundary.check_inputs import CheckInputs
from boundary.ownership_file import parse_ownership
from boundary.problems import InvalidInput
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, OWNERS, await_signal, signal, task

#: b uses a.
LINKED = OWNERS | {"b": {"paths": "pkg/b", "depends_on": "a"}}


def counted(name, script=":", **keys):
    return {"run": f'echo {name} >> "$OUT/ran"; {script}', **keys}


def per_package(script=":"):
    return {name: counted(name, script.format(name), owner=name) for name in "abc"}


def ran(project):
    return Counter(project.noted("ran").split())


@pytest.mark.parametrize(
    ("path", "checks"),
    [
        ("pkg/a/x", "a b lint"),
        ("pkg/b/x", "b lint"),
        ("docs/x", "lint site"),
        ("pkg/b/README", "b lint site"),
        ("pkg/c/x", "a b lint site"),  # no check names c
        ("scripts/x", "a b lint site"),
        ("pkg/b/config", "a b lint site"),
        ("pkg/b/lock", "a b lint site"),
    ],
)
def test_whose_input_a_file_is(path, checks):
    named = {name: {"run": ":", "owner": name} for name in "ab"}
    named |= {"site": {"run": ":", "paths": ["docs", "**/README"]}, "lint": {"run": ":"}}
    text = json.dumps({"owners": LINKED, "checks": named, "reserved": "pkg/b/config", "discard": "**/lock"})
    assert sorted(CheckInputs(parse_ownership(text.encode())).checks_of(path)) == checks.split()


def test_all_mistakes_in_checks_are_named():
    checks = {"a": {"owner": "aa"}, "(check)": {"run": ":"}, "b": "make", "c": {"run": ":", "files": "x"}}
    with pytest.raises(InvalidInput) as caught:
        parse_ownership(json.dumps({"owners": OWNERS, "checks": checks, "check_jobs": 0}).encode())
    assert {problem.message for problem in caught.value.problems} == {
        "check 'a' has no command",
        "unknown owner 'aa'",
        "'(check)' cannot name a check",
        "'b' must be a mapping",
        "unknown key 'files'",
        "'check_jobs' cannot be 0",
    }


def test_a_check_runs_again_only_when_its_inputs_have_changed(project):
    project.configure(owners=LINKED, checks=per_package(), check='echo whole >> "$OUT/ran"')
    outcome = project.run(
        task("c", EDIT_C),
        task("b", EDIT_B, needs="c"),
        task("a", EDIT_A, needs="b"),
        task("loose", "echo > notes", paths="notes", needs="a"),
    )
    assert ran(project) == {"a": 3, "b": 4, "c": 2, "whole": 4} and outcome.json["checks"] == 13
    times = {use["name"]: use for use in outcome.json["check_times"]}
    assert {name: use["runs"] for name, use in times.items()} == {"a": 3, "b": 4, "c": 2, "(check)": 4}
    assert 0 < times["b"]["waited_seconds"] <= outcome.json["waited_for_checks_seconds"]
    report = project.supervise("report").out
    assert "Checks: landing waited" in report and "Nothing was checked" not in report
    assert any(line.split()[:3] == ["b", "4", "0"] for line in report.splitlines())


def test_the_tip_does_not_move_while_a_check_fails_that_no_task_touched(any_project):
    any_project.configure(checks=per_package("test {} != c"))
    outcome = any_project.run(task("a", EDIT_A, retries=1), expect=1)
    assert (outcome["a"]["reason"], outcome["a"]["attempts"]) == ("base already fails", 1)
    assert "the check 'c' exited" in outcome.text and any_project.changed() == []


def test_checks_run_side_by_side_each_in_a_workspace_of_its_own(project):
    def meets(own, other):
        return {
            "run": f"touch {own} && {signal(own)} && {await_signal(other)} && test ! -e {other} -a -e made"
        }

    project.configure(checks={"x": meets("x", "y"), "y": meets("y", "x")}, setup="touch made", check_jobs=2)
    assert project.run(task("a", EDIT_A)).json["checks"] == 2


def test_checks_that_only_wait_get_more_room_than_there_are_cores(any_project):
    everybody = " && ".join(await_signal(number) for number in range(4)).replace("0.05", "0.5")
    any_project.configure(checks={f"n{n}": {"run": f"{signal(n)} && {everybody}"} for n in range(4)})
    assert any_project.run(task("a", EDIT_A)).json["checks"] == 4


def test_a_check_is_told_its_base_and_the_affected_owners(any_project):
    told = 'printf "%s|%s;" "$SUPERVISE_BASE" "$SUPERVISE_AFFECTED" >> "$OUT/{}"'
    base = any_project.configure(
        owners=LINKED, check=told.format("whole"), checks={"x": {"run": told.format("x")}}
    )
    outcome = any_project.run(task("a", EDIT_A), task("c", EDIT_C, needs="a"))
    assert any_project.noted("whole") == any_project.noted("x") == f"{base}|a\nb;{outcome['a']['commit']}|c;"


@pytest.mark.slow
def test_the_flag_stands_in_for_all_checks(any_project):
    any_project.configure(checks={"never": {"run": "false"}})
    any_project.set_tasks(task("a", EDIT_A))
    assert "The check 'never': false" in any_project.supervise("run", any_project.file, "--dry-run").text
    assert any_project.run(task("b", EDIT_B), flags=["--check", ""]).json["checks"] == 0
    any_project.run(task("c", EDIT_C), expect=1)
    any_project.supervise("land", "c", expect=1)
    any_project.supervise("land", "c", "--check", "true")
    assert "the check 'never' exited" in any_project.supervise("doctor", expect=2).text


def test_blame_runs_only_the_check_that_failed(any_project):
    checks = {"quick": counted("quick", "! grep -rq broken pkg"), "other": counted("other")}
    any_project.configure(checks=checks, check_jobs=1)
    words = ["fine", "fine", "broken", "fine", "fine", "fine"]
    tasks = [task(f"t{n}", f"echo {word} > pkg/t{n}", paths=f"pkg/t{n}") for n, word in enumerate(words)]
    outcome = any_project.run_together(*tasks, expect=1)
    assert outcome["t2"]["reason"] == "the check 'quick' exited with status 1"
    assert any_project.landed_tasks() == ["t0", "t1", "t3", "t4", "t5"]
    # On the whole stack if it got its turn, on what lay under the culprit, and on the rest.
    assert ran(any_project)["other"] <= 3 < ran(any_project)["quick"]


def test_nobody_answers_for_a_clash_with_work_that_does_not_land(any_project):
    checks = {
        "together": {"run": "! { grep -q edit pkg/a/a.txt && grep -q edit pkg/b/b.txt; }"},
        "alone": {"run": "! grep -q edit pkg/a/a.txt"},
    }
    any_project.configure(checks=checks, check_jobs=1)
    outcome = any_project.run_together(task("a", EDIT_A), task("b", EDIT_B), expect=1)
    assert outcome.states == {"a": "check_failed", "b": "landed"}


def test_what_passed_before_review_does_not_run_again_on_approval(any_project):
    any_project.configure(checks=per_package())
    assert any_project.run(task("a", EDIT_A, review=True)).states == {"a": "held"}
    any_project.supervise("review", "approve", "a")
    assert any_project.landed_tasks() == ["a"] and ran(any_project) == dict.fromkeys("abc", 1)


@pytest.mark.slow
def test_a_landing_beside_a_live_run_passes_the_checks_of_today(any_project):
    project = any_project
    project.configure(check="! grep -q edit pkg/b/b.txt")
    project.run(task("b", EDIT_B), expect=1)
    project.supervise("add", "--scope", "a", "--run", f"{signal('begun')}; {await_signal('go')}")
    project.wait_for("begun")
    project.configure(checks={"new": {"run": "! grep -q edit pkg/b/b.txt", "owner": "b"}})
    assert "the check 'new' exited" in project.supervise("land", "b", expect=1).text
    project.raise_flag("go")
    project.supervise("wait")


@pytest.mark.parametrize("manifest", ["package.json", "it.gemspec"])
def test_a_changed_manifest_may_add_a_dependency_and_a_new_one_has_no_check(any_project, manifest):
    uses_a = f"! (grep -q a pkg/b/{manifest} && grep -q edit pkg/a/a.txt)"
    checks = {"a": {"run": ":", "owner": "a"}, "b": {"run": uses_a, "owner": "b"}}
    any_project.configure({f"pkg/b/{manifest}": "{}"}, checks=checks)
    tasks = task("b", f"echo a > pkg/b/{manifest}"), task("a", EDIT_A, needs="b")
    outcome = any_project.run(*tasks, task("c", f"echo {{}} > pkg/c/{manifest}"), expect=1)
    assert outcome.states == {"a": "check_failed", "b": "landed", "c": "landed"}
    assert f"no check names the new pkg/c/{manifest}" in outcome.text


def test_doctor_tries_every_check_with_every_owner_affected(any_project):
    checks = {"x": {"run": "false"}, "y": {"run": 'test -z "$SUPERVISE_AFFECTED"'}}
    any_project.configure(checks=checks)
    said = any_project.supervise("doctor", expect=2).text
    assert "the check 'x' exited" in said and "the check 'y' exited" in said


def test_under_shared_a_check_that_reads_its_base_is_warned_of(any_project):
    any_project.configure(checks={"x": {"run": "git diff --check $SUPERVISE_BASE HEAD"}})
    any_project.set_tasks(task("a", EDIT_A))
    said = any_project.supervise("run", any_project.file, "--dry-run", "--isolation", "shared").text
    assert "the work is uncommitted" in said
