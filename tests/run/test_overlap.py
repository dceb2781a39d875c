"""`overlap: merge`: tasks whose scopes overlap run together, and their results are merged at landing."""

import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, Project, await_signal, signal, task
from tests.run.test_review import queue

LINES = "".join(f"line {number}\n" for number in range(1, 21))
#: Raises a flag for each task whose commit it sees.
CHECK = """for name in $(git log --format='%(trailers:key=Supervise-Task,valueonly)'); do
  touch "$OUT/checked-$name"
done
! grep -rq broken pkg"""
TOLD = 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt-$SUPERVISE_TASK"'


def change(number, text="$SUPERVISE_TASK", path="pkg/a/lines"):
    """Shell: adds to the end of one line."""
    return (
        f'sed "{number}s/$/ {text}/" {path} > "$OUT/.$SUPERVISE_TASK"; cat "$OUT/.$SUPERVISE_TASK" > {path}'
    )


def meet(name, *others):
    """Shell: fails unless the others are at work at the same time."""
    return "; ".join([signal(name), *map(await_signal, others)])


def after(name):
    return await_signal(f"checked-{name}")


def arranged(project, **keys):
    project.configure({"pkg/a/lines": LINES}, check=CHECK, **keys)
    return project


def attempts(outcome):
    return {each["id"]: each["attempts"] for each in outcome.json["tasks"]}


def test_tasks_of_one_owner_run_together_and_meet_in_one_file(project):
    outcome = arranged(project).run(
        task("a1", meet("a1", "a2", "a3"), after("a3"), change(2), "echo a1 >> pkg/a/a.txt", TOLD),
        task("a2", meet("a2", "a1", "a3"), change(18), "echo a2 >> pkg/a/a.txt", "chmod +x pkg/a/lines"),
        task("a3", meet("a3", "a1", "a2"), change(10), "echo a3 >> pkg/a/a.txt"),
        overlap="merge",
    )
    assert attempts(outcome) == {"a1": 1, "a2": 1, "a3": 1}
    expected = LINES.replace("line 2\n", "line 2 a1\n").replace("18", "18 a2").replace("10", "10 a3")
    assert project.read("pkg/a/lines") == expected
    assert project.read("pkg/a/a.txt") == "a\na1\na2\na3\n"  # in the tasks' order, not that of landing
    assert project.git("ls-files", "--stage", "pkg/a/lines").startswith("100755")
    assert "may be editing the same files" in project.noted("prompt-a1")
    project.supervise("audit", "--base", project.base)


def test_the_verdict_and_the_check_are_as_strict_as_ever(any_project):
    project = arranged(any_project, reserved=["README.md", "manifest"])
    everything = {"paths": ["."]}
    outcome = project.run(
        task("a-strays", change(1), EDIT_B),
        task("reserved", change(3), "echo x >> README.md", **everything),
        task("rules", change(5), "echo >> ownership.yaml", allow="ownership.yaml", **everything),
        task("protected", "touch manifest", allow="manifest", protect="manifest", **everything),
        task("breaks", change(7, "broken"), **everything),
        task("allowed", change(9), EDIT_B, "echo x >> README.md", allow="README.md", **everything),
        flags=["--overlap", "merge"],
        expect=None,
    )
    assert outcome.states == {
        **dict.fromkeys(["a-strays", "reserved", "rules", "protected"], "rejected"),
        "breaks": "check_failed",
        "allowed": "landed",
    }
    assert project.read("pkg/a/lines") == LINES.replace("line 9", "line 9 allowed")
    assert "README.md" in project.supervise("audit", "--base", project.base, expect=1).text
    project.supervise("audit", "--base", project.base, "--allow-reserved")


def test_two_results_that_pass_alone_are_checked_as_merged(any_project):
    project = any_project
    project.configure({"pkg/a/lines": LINES}, check=f'{CHECK} && [ "$(grep -c " a[12]" pkg/a/lines)" -lt 2 ]')
    outcome = project.run(
        task("a1", await_signal("a2"), change(2)),
        task("a2", signal("a2"), after("a1"), change(18)),
        overlap="merge",
        expect=1,
    )
    assert outcome.states == {"a1": "landed", "a2": "check_failed"}


@pytest.mark.parametrize(
    "first, second, conflicts",
    [
        ("echo one > pkg/a/new", "echo two > pkg/a/new", True),
        ("echo same > pkg/a/new", "echo same > pkg/a/new; touch pkg/a/more", False),
        ("echo one > NEWS", "echo two > NEWS", False),
        (change(5), change(5), True),
        ("rm pkg/a/lines", change(5), True),
        (change(5), "rm pkg/a/lines", True),
        ("echo one > pkg/a/new", "mkdir pkg/a/new; touch pkg/a/new/file", True),
        (r"printf '\0one' >> pkg/a/a.txt", r"printf '\0two' >> pkg/a/a.txt", True),
    ],
)
def test_what_conflicts_runs_again_on_the_new_tip(any_project, first, second, conflicts):
    project = arranged(any_project, merge="NEWS")
    second = f'if [ "$SUPERVISE_ATTEMPT" = 1 ]; then {second}; else touch pkg/a/again; fi'
    outcome = project.run(
        task("a1", await_signal("a2"), first), task("a2", signal("a2"), after("a1"), second), overlap="merge"
    )
    assert outcome.states == {"a1": "landed", "a2": "landed"}
    assert attempts(outcome) == {"a1": 1, "a2": 1 + conflicts}
    assert ("pkg/a/again" in project.changed()) == conflicts


@pytest.mark.slow
def test_results_that_conflict_with_each_other_take_turns(any_project):
    project, names = arranged(any_project), [f"a{number}" for number in range(6)]
    outcome = project.run(
        *(task(name, meet(name, *names), change(5)) for name in names), overlap="merge", jobs=6
    )
    assert sorted(attempts(outcome).values()) == [1, 2, 2, 2, 2, 2]
    assert sorted(project.read("pkg/a/lines").splitlines()[4].split()[2:]) == names


@pytest.mark.slow
def test_results_that_conflict_only_with_a_third_run_again_together(any_project):
    project, adds = arranged(any_project), "echo $SUPERVISE_TASK >> pkg/a/a.txt"  # which merges

    def loser(name, other, line):
        together = f'[ "$SUPERVISE_ATTEMPT" = 1 ] || {{ {meet(f"again-{name}", f"again-{other}")}; }}'
        return task(name, signal(name), after("a0"), together, change(line), adds)

    outcome = project.run(
        task("a0", await_signal("a1"), await_signal("a2"), change(2), change(18), adds),
        loser("a1", "a2", 2),
        loser("a2", "a1", 18),
        overlap="merge",
    )
    assert attempts(outcome) == {"a0": 1, "a1": 2, "a2": 2}


@pytest.mark.slow
def test_a_slow_task_is_not_starved_by_a_stream_of_quick_ones(any_project):
    project = arranged(any_project)
    quick = [task(f"a{n}", "sleep 0.2", change(5), after=[f"a{n - 1}"] if n else []) for n in range(14)]
    outcome = project.run(task("a-slow", "sleep 1.5", change(5), change(15)), *quick, overlap="merge")
    assert set(outcome.states.values()) == {"landed"} and attempts(outcome)["a-slow"] <= 3
    assert project.landed_tasks()[-1] != "a-slow"


def test_nothing_lands_in_the_scope_of_a_task_that_waits(any_project):
    project = arranged(any_project)
    outcome = project.run(
        task("merges", await_signal("a"), change(5), signal("done"), paths=["."], overlap="merge"),
        task("b", await_signal("done"), "sleep 0.3", EDIT_B, overlap="merge"),
        task("a", signal("a"), after("b"), change(15)),
    )
    assert project.landed_tasks() == ["b", "a", "merges"] and set(attempts(outcome).values()) == {1}


def test_a_result_is_put_off_while_held_work_has_its_path(any_project):
    project = arranged(any_project)
    outcome = project.run(
        task("a", change(15), review=True),
        task("merges", change(5), paths=["."], overlap="merge"),
        task("b", EDIT_B),
    )
    assert outcome.states == {"a": "held", "merges": "pending", "b": "landed"}
    assert "once a is decided" in outcome["merges"]["reason"]
    project.supervise("review", "approve", "a")
    assert attempts(project.run(flags=["--resume"]))["merges"] == 1
    assert project.landed_tasks() == ["b", "a", "merges"]


def test_an_exclusive_task_runs_alone_and_needs_are_kept(any_project):
    project = arranged(any_project)
    outcome = project.run(
        task("a1", "sleep 0.2", change(5)),
        task("alone", "sleep 0.2", change(5), exclusive=True),
        task("a2", "grep -q a1 pkg/a/lines", change(5), needs="a1"),
        task("b", "sleep 0.2", EDIT_B),
        overlap="merge",
    )
    alone = outcome["alone"]
    for other in map(outcome.__getitem__, ["a1", "a2", "b"]):
        assert other["ended"] <= alone["started"] or alone["ended"] <= other["started"]
    assert set(attempts(outcome).values()) == {1}


def test_approved_work_lands_if_it_merges_and_else_returns_to_the_reviewer(any_project):
    project = arranged(any_project)
    outcome = project.run(
        task("a-clean", change(15), review=True),
        task("a-conflicts", change(5), review=True),
        task("a", change(5)),
        overlap="merge",
    )
    assert outcome.states == {"a-clean": "held", "a-conflicts": "held", "a": "landed"}
    project.supervise("review", "approve", "a-clean")
    assert project.landed_tasks() == ["a", "a-clean"] and (project.outside / "checked-a-clean").exists()

    assert "--resume" in project.supervise("review", "approve", "a-conflicts", expect=1).text
    assert project.run(flags=["--resume"]).states["a-conflicts"] == "held"
    project.supervise("review", "approve", "a-conflicts")
    assert "line 5 a a-conflicts\n" in project.read("pkg/a/lines")


def test_a_result_is_merged_with_what_the_user_committed_meanwhile(any_project):
    project = arranged(any_project)
    process = project.launch(task("a", signal("a"), await_signal("moved"), EDIT_A), overlap="merge")
    project.wait_for("a")
    project.commit({"pkg/a/a.txt": "a\nuser\n"})
    project.raise_flag("moved")
    project.outcome(process)
    assert project.read("pkg/a/a.txt") == "a\nuser\nedit\n"


def test_a_run_that_its_scopes_serialise_names_the_flag(any_project):
    project, advice = any_project, "`--overlap merge`"
    project.set_tasks(*(task(f"a{number}", EDIT_A) for number in range(3)))

    def forecast(*flags):
        return project.supervise("run", project.file, "--dry-run", *flags).text

    assert "3 tasks will run one at a time" in forecast()
    for flags in (["--overlap", "merge"], ["-j", "1"], ["--branch", "x/{task}"]):
        assert advice not in forecast(*flags)
    assert advice in project.supervise("run", project.file, "--isolation", "copy").text
    project.set_tasks(task("a", EDIT_A), task("a2", EDIT_A, needs="a"), task("b", EDIT_B))
    assert advice not in forecast()


def test_with_a_branch_for_each_no_task_waits_for_a_scope(any_project):
    project = any_project
    project.run(
        task("a1", meet("a1", "a2"), "echo a1 > pkg/a/a.txt"),
        task("a2", meet("a2", "a1"), "echo a2 > pkg/a/a.txt"),
        flags=["--branch", "x/{task}"],
    )
    assert [project.at(f"x/{name}", "pkg/a/a.txt") for name in ("a1", "a2")] == ["a1", "a2"]


@pytest.mark.parametrize("keys", [{"overlap": "merge"}, {"again": "continue"}])
def test_a_shared_tree_cannot_merge_or_continue(sandbox, keys):
    shared = Project(sandbox, "shared")
    outcome = shared.run(task("a", EDIT_A, **keys), expect=2)
    assert "needs a workspace for each task" in outcome.text and not shared.changed()


def test_a_command_merges_nothing_into_the_files_of_held_work_that_waits(any_project):
    project = arranged(any_project)
    project.run(
        task("a", change(15), review=True),
        task("merges", change(5), paths=["."], overlap="merge", review=True),
    )
    for command in (["review", "approve"], ["land"]):
        refusal = project.supervise(*command, "merges", expect=2).text
        assert "pkg/a/lines, which a holds" in refusal and "decide on a first" in refusal
    project.supervise("review", "approve", "merges", "a")
    assert project.landed_tasks() == ["a", "merges"]


@pytest.mark.slow
def test_approved_work_that_was_overtaken_by_force_can_be_merged_by_hand(any_project):
    project = arranged(any_project)
    project.run(
        task("a", change(15), review=True),
        task("merges", change(5), paths=["."], overlap="merge", review=True),
    )
    project.supervise("land", "--force", "merges")
    assert "supervise land a" in project.supervise("review", "approve", "a", expect=1).text
    project.supervise("land", "a")
    assert project.landed_tasks() == ["merges", "a"]


@pytest.mark.slow
@pytest.mark.parametrize("stays", [False, True], ids=["resumed", "waiting"])
def test_rivals_take_turns_through_their_reviews(any_project, stays):
    project, names = arranged(any_project), [f"a{number}" for number in range(4)]
    tasks = [task(name, change(5), review=True) for name in names]
    process = project.launch(*tasks, overlap="merge", flags=["--wait"] * stays)
    wait_until(lambda: len(queue(project)) == 4)
    if not stays:
        project.outcome(process)
    for landed in range(1, 5):
        wait_until(lambda: queue(project))
        for name in queue(project):
            project.supervise("review", "approve", name, expect=None)
        wait_until(lambda: len(project.landed_tasks()) == landed)  # noqa: B023
        if not stays and landed < 4:
            project.run(flags=["--resume"])
    if stays:
        project.outcome(process)
    status = project.supervise("status", "--json")
    assert sorted(attempts(status).values()) == [1, 2, 2, 2]


@pytest.mark.slow
def test_a_claim_lasts_while_its_work_awaits_review(any_project):
    project = arranged(any_project)
    tasks = [task("a", change(5), review=True)]
    project.run(*tasks, overlap="merge")
    for number in (1, 2):
        project.commit({"pkg/a/lines": LINES.replace("line 5", f"line 5 user{number}")})
        project.supervise("review", "approve", "a", expect=1)
        assert "run --resume" in project.supervise("status").text
        project.run(flags=["--resume"])
    outcome = project.run(*tasks, task("a-late", change(5)), overlap="merge", flags=["--resume"])
    assert outcome.states == {"a": "held", "a-late": "pending"}
    project.supervise("review", "approve", "a")
    assert "its work is done" in project.supervise("status").text
    project.run(flags=["--resume"])
    assert "line 5 user2 a a-late\n" in project.read("pkg/a/lines")


def conflicted_in_review(project, *names):
    """The first has landed, and the approved work of the others has conflicted with it."""
    tasks = [task(name, change(5), review=True) for name in names]
    arranged(project).run(*tasks, overlap="merge")
    project.supervise("review", "approve", *names, expect=1)
    return tasks


@pytest.mark.slow
@pytest.mark.parametrize("key", ["needs", "after"])
def test_a_task_does_not_wait_for_a_rival_that_waits_for_it(any_project, key):
    first, second, third = conflicted_in_review(any_project, "a1", "a2", "a3")
    outcome = any_project.run(first, second | {key: ["a3"]}, third, overlap="merge", flags=["--resume"])
    assert outcome.states == {"a1": "landed", "a2": "pending", "a3": "held"}


@pytest.mark.slow
def test_a_rival_that_is_turned_down_goes_to_the_back(any_project):
    conflicted_in_review(any_project, "a1", "a2", "a3", "a4")
    for name in ("a2", "a3", "a4", "a2"):
        any_project.run(flags=["--resume"])
        assert queue(any_project) == [name]
        any_project.supervise("review", "reject", name)


@pytest.mark.slow
def test_a_claim_holds_against_an_approval_when_no_run_is_live(any_project):
    project = arranged(any_project)
    project.run(task("a1", change(5), review=True), task("a2", change(15), review=True), overlap="merge")
    for number in (1, 2):
        project.commit({"pkg/a/lines": LINES.replace("line 5", f"line 5 user{number}")})
        project.supervise("review", "approve", "a1", expect=1)
        project.run(flags=["--resume"])
    assert "decide on a1 first" in project.supervise("review", "approve", "a2", expect=2).text
    project.supervise("review", "approve", "a2", "a1")
    assert project.landed_tasks() == ["a1", "a2"]


@pytest.mark.parametrize(
    "edit, state", [("echo $SUPERVISE_TASK >> pkg/a/lines", "landed"), (change(5), "skipped")]
)
def test_needs_on_branches_of_their_own_are_merged_as_at_landing(any_project, edit, state):
    project = arranged(any_project)
    outcome = project.run(
        task("a0", "echo a0 >> pkg/a/lines"),
        *(task(name, edit, needs="a0") for name in ("a1", "a2")),
        task("a3", EDIT_A, needs=["a1", "a2"]),
        task("b", EDIT_B, after="a3"),
        overlap="merge",
        flags=["--branch", "x/{task}"],
        expect=None,
    )
    assert outcome.states == {**dict.fromkeys(["a0", "a1", "a2", "b"], "landed"), "a3": state}
    if state == "landed":
        assert project.at("x/a3", "pkg/a/lines") == LINES + "a0\na1\na2"
    else:
        assert "pkg/a/lines; in a new run, make one need the other" in outcome["a3"]["reason"]


def test_an_allowance_that_grants_nothing_is_named(any_project):
    project = arranged(any_project, discard=["pkg/a/made"])
    project.set_tasks(task("a", EDIT_A, allow=["ownership.yaml", "pkg/a/made", "README.md"]))
    told = project.supervise("run", project.file, "--dry-run").text
    assert "which no task may change" in told and "'pkg/a/made' is under 'discard'" in told
    assert "'README.md' is" not in told
