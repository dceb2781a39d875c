"""Commits that one would push, and the hooks that do not run on them."""

import re

import pytest
import yaml

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, task


def messages(project):
    """By task, without our trailers."""
    texts = project.git("log", "-z", "--format=%B", f"{project.base}..").split("\0")[:-1]
    return {re.search("Task: (.*)", it)[1]: re.sub(r"(?m)^Supervise-.*\n", "", it).strip() for it in texts}


def agent(name, *steps, **keys):
    return task(name, command=["sh", "-ec", "\n".join(steps)], **keys)


def test_the_message_is_the_tasks_then_the_childs_then_the_prompts_first_line_then_the_id(project):
    commit = "git commit -qam 'wip'; git commit -q --allow-empty -m 'fix(b): mend' -m 'Why it broke.'"
    project.run(
        agent("a", EDIT_A, commit, prompt="Do it", message="feat(a): retry on 503\n\nBecause."),
        agent("b", EDIT_B, commit, prompt="Do it"),
        agent("c", EDIT_C, "echo Done, with hunter2", prompt="\nfeat(c): add login\nIn detail, so."),
        task("c2", "TOKEN=hunter2; echo $TOKEN; touch pkg/c/new"),
    )
    assert messages(project) == {
        "a": "feat(a): retry on 503\n\nBecause.",
        "b": "fix(b): mend\n\nWhy it broke.",
        "c": "feat(c): add login",
        "c2": "c2",
    }
    assert "hunter2" not in project.git("log", "--all", "--format=%B")


def test_a_childs_trailers_stay_trailers_and_cannot_pass_for_ours(any_project):
    project, scissors = any_project, f"# {'-' * 24} >8 {'-' * 24}"
    text = f"Mend\n\n{scissors}\nSo.\n\nReviewed-by: Test <t@example.invalid>\nsupervise-exclusive: true\n"
    (project.outside / "text").write_text(text)
    project.run(task("a", EDIT_A, 'git commit -qa --cleanup=verbatim -F "$OUT/text"'))
    keys = project.git("log", "-1", "--format=%(trailers:keyonly)").split()
    assert keys == ["Reviewed-by", "Supervise-Run", "Supervise-Task", "Supervise-Owner"]


def test_a_commit_that_the_child_only_moved_to_is_not_its_own(any_project):
    any_project.commit(message="Somebody else's")
    any_project.commit()
    any_project.run(task("a", "git reset -q --soft HEAD~", EDIT_A))
    assert any_project.git("log", "-1", "--format=%s") == "a"


def test_the_childs_message_outlasts_a_further_attempt_and_serves_land(any_project):
    first = f"{EDIT_A}; {EDIT_B}; git commit -qam 'Its own'; exit 1"
    any_project.run(
        task("a", f"[ $SUPERVISE_ATTEMPT = 2 ] || {{ {first}; }}", retries=1, again="continue"), expect=1
    )
    any_project.supervise("land", "a", "--drop", "pkg/b")
    assert messages(any_project) == {"a": "Its own"}


def test_each_item_of_a_map_fills_in_the_message(any_project):
    any_project.run({"id": "m", "map": "pkg/a/*", "run": "echo x >> {item}", "message": "Tidy {name}"})
    assert list(messages(any_project).values()) == ["Tidy a.txt"]


def test_a_credential_that_a_child_repeats_is_in_neither_the_journal_nor_the_history(any_project):
    any_project.env["ACME_TOKEN"] = "s3cr3t-of-acme"
    steps = EDIT_A, 'git commit -qam "Use $ACME_TOKEN"', 'echo "tested with $ACME_TOKEN"'
    assert any_project.run(task("a", *steps))["a"]["summary"] == "tested with …"
    stored = b"".join(file.read_bytes() for file in any_project.repo.glob(".git/supervise/journal*"))
    assert b"s3cr3t" not in stored and messages(any_project) == {"a": "Use …"}


@pytest.mark.parametrize("folder", [".husky", ".git/hooks"])
def test_doctor_names_the_hooks_and_its_gate_refuses_what_they_refuse(any_project, folder):
    project = any_project
    assert "hook" not in project.supervise("doctor", "--quick").out.replace(str(project.folder), "")
    hook = "#!/bin/sh\n! git diff --cached | grep -q FORBIDDEN\n"
    project.write({f"{folder}/pre-commit": hook, "scripts/pre-commit": hook})
    project.sh(f"chmod +x {folder}/pre-commit scripts/pre-commit")
    project.sh(f"git add -A; git commit -qnm hooks; git config core.hooksPath {folder}")
    findings = project.supervise("doctor", "--quick", "--json").json["findings"]
    (finding,) = (it for it in findings if it["topic"] == "hooks")
    assert "pre-commit" in finding["text"]
    keys = yaml.safe_load(finding["hint"].partition("tasks.yaml: ")[2])
    tasks = (
        task("a", "echo FORBIDDEN > pkg/a/new"),
        task("b", "echo FORBIDDEN >> pkg/b/b.txt", "git commit -qam x"),
    )
    outcome = project.run(*tasks, task("c", EDIT_C), expect=1, **keys)
    assert outcome.states == {"a": "check_failed", "b": "check_failed", "c": "landed"}
    project.supervise("land", "a", expect=1)
