"""`notify`, and the recipes of the docs as they are written."""

import json
import re

import pytest

from tests.harness import PROJECT
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task

KEYS = ("EVENT", "TASK", "BRANCH", "COMMIT", "REASON")
NOTE = "printf '" + "%s|" * len(KEYS) + "%s\\n' " + " ".join(f'"$SUPERVISE_{key}"' for key in KEYS)
NOTE += ' "$(git rev-parse main)" >> "$OUT/told"'
EVERY_EVENT = dict.fromkeys(("held", "failed", "landed", "done"), NOTE)


def told(talk):
    return [line.split("|") for line in talk.noted("told").splitlines()]


def recipe(having):
    blocks = re.findall(r"```\w+\n(.*?)```", (PROJECT / "docs/reference/runs.md").read_text(), re.S)
    return next(block for block in blocks if having in block)


def test_each_event_is_told_once_with_its_details_as_text(talk):
    outcome = talk.run(
        task("a", "[ $SUPERVISE_ATTEMPT = 2 ]", EDIT_A, retries=1),
        task("b", EDIT_B, "exit 3", retries=1),
        task("c", "supervise ask '$(touch pwned)?'"),
        notify=EVERY_EVENT,
        expect=1,
    )
    head = talk.git("rev-parse", "main")
    *of_tasks, last = told(talk)
    assert last == ["done", "", "main", head, "", head]
    assert sorted(row[:5] for row in of_tasks) == [
        ["failed", "b", "main", talk.git("rev-parse", outcome["b"]["saved"]), "exited with status 3"],
        ["held", "c", "main", "", "asks: $(touch pwned)?"],
        ["landed", "a", "main", head, ""],
    ]
    assert not (talk.repo / "pwned").exists()


@pytest.mark.slow
def test_landed_is_told_once_the_commit_is_on_the_branch_whoever_brings_it_there(talk):
    talk.write(
        {"pkg/a/a.txt": "mine\n", "tasks.yaml": json.dumps({"notify": {"landed": NOTE, "done": "exit 5"}})}
    )
    talk.add("a", EDIT_A)
    talk.add("b", EDIT_B)
    talk.add("c", await_signal("told"), EDIT_C, flags=["--review"])
    assert "`notify` failed: exit status 5 (for: done)" in talk.wait(expect=1).json["notes"]
    assert [row[1] for row in told(talk)] == ["b"]
    talk.git("checkout", "pkg/a")
    talk.supervise("land", "a")
    talk.supervise("review", "approve", "c")
    assert [row[1] for row in told(talk)] == ["b", "a", "c"] and all(row[3] == row[5] for row in told(talk))


def test_the_recipe_for_a_pull_request_per_task(talk):
    talk.program("gh", 'echo "$*" >> "$OUT/gh"')
    talk.sh('git init -q --bare "$OUT/origin"; git remote add origin "$OUT/origin"')
    tasks = json.dumps([task("a", EDIT_A, message="Add retries"), task("b", "false")])
    talk.write({"tasks.yaml": f"{recipe('gh pr create')}tasks: {tasks}\n"})
    talk.sh(f"! {recipe('--branch')}")
    assert talk.git("-C", talk.outside / "origin", "log", "-1", "--format=%s", "agent/a") == "Add retries"
    talk.add("c", EDIT_C)
    talk.wait()
    assert talk.git("-C", talk.outside / "origin", "branch", "--format=%(refname:short)") == "agent/a"
    assert talk.noted("gh") == "pr create --head agent/a --fill\n"


def test_the_recipe_for_an_issue(talk):
    talk.program("gh", "printf 'Dates are off by `one`\\n\\nSee $(the) report.\\n'")
    agent = {"command": ["sh", "-c", "cat > pkg/a/prompt"]}
    talk.write({"tasks.yaml": json.dumps({"agents": {"mine": agent}})})
    talk.git("config", "supervise.agent", "mine")
    talk.sh(recipe("gh issue view"))
    assert talk.wait().states == {"issue-42": "held"}
    talk.supervise("review", "approve", "issue-42")
    assert "See $(the) report." in talk.read("pkg/a/prompt")
    assert talk.git("log", "-1", "--format=%s") == "Dates are off by `one`"


def test_done_is_told_when_a_run_in_the_background_ends_and_not_as_it_starts(talk):
    talk.write({"tasks.yaml": json.dumps({"notify": {"done": 'echo "$SUPERVISE_SUMMARY" >> "$OUT/told"'}})})
    talk.add("a", EDIT_A)
    talk.wait()
    assert talk.noted("told") == "1 landed\n"
