"""The names that `--branch 'agent/{task}'` gives."""

import pytest

from supervisor.config.spelling import caseless
from supervisor.git.refs import ref_safe
from supervisor.journal.store import Journal
from tests.run.project import EDIT_A, task

FLAGS = ["--branch", "agent/{task}"]


def test_branches_keep_any_letters_and_stay_apart_on_any_disk(any_project):
    ids = ["修复登录", "исправить вход", "Fix", "fix", "caf\u00e9", "cafe\u0301", "長" * 100]
    outcome = any_project.run(*(task(id, EDIT_A, owner="a") for id in ids), flags=FLAGS)
    branches = [outcome[id]["branch"] for id in ids]
    stems = ["修复登录", "исправить-вход", "fix", "fix", "caf\u00e9", "caf\u00e9", "長" * 66]
    assert [branch.partition("+")[0] for branch in branches] == [f"agent/{stem}" for stem in stems]
    assert branches[0] == "agent/修复登录" and len(set(map(caseless, branches))) == len(ids)
    assert set(any_project.git("branch", "--format=%(refname:short)").split("\n")) == {"main", *branches}
    assert outcome["修复登录"]["saved"].endswith(f"/tasks/{ref_safe('修复登录')}/1")
    assert ref_safe("修复登录").startswith("-+")


@pytest.mark.slow
def test_a_resumed_run_finds_a_branch_under_its_name_of_version_0_1(any_project):
    project, old = any_project, f"agent/{ref_safe('修复')}"
    tasks = task("修复", EDIT_A, owner="a"), task("b", 'test -e "$OUT/go"', "touch pkg/b/x", needs=["修复"])
    project.run(*tasks, flags=FLAGS, expect=1)
    project.git("branch", "--move", "agent/修复", old)
    journal = Journal(project.repo / ".git/supervise")
    run, record = journal.find_task("修复")
    record.state, record.commit, record.branch = "checking", None, None  # as if killed just then
    journal.write(run.id, record)
    project.raise_flag("go")
    outcome = project.run(flags=["--resume"])
    assert outcome["修复"]["branch"] == old and outcome["修复"]["attempts"] == 1
    assert project.landed_tasks("agent/b") == ["修复", "b"]


def test_where_case_is_ignored_a_branch_in_another_case_is_in_the_way(any_project):
    any_project.sh("git branch agent/A; git config core.ignoreCase true")
    assert "in the way of 'agent/a'" in any_project.run(task("a", EDIT_A), flags=FLAGS, expect=2).text
