"""`--isolation shared`: waves in the user's own working tree."""

import json
import signal as signals
import subprocess

import pytest

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, Project, await_signal, signal, task
from tests.run.reftable import use_reftable


@pytest.fixture
def shared(sandbox):
    return Project(sandbox, "shared")


@pytest.fixture(params=["files", pytest.param("reftable", marks=pytest.mark.slow)])
def either_storage(request, sandbox):
    if request.param == "reftable":
        use_reftable(sandbox)
    return Project(sandbox, "shared")


def test_a_wave_edits_the_real_tree_and_is_checked_once(shared):
    shared.configure(check='git status --porcelain >> "$OUT/checked"; echo -- >> "$OUT/checked"')
    shared.write({".env": "mine"})
    outcome = shared.run(
        task("a", EDIT_A, "mkdir .cache", signal("a"), await_signal("b")),
        task("b", await_signal("a"), "grep -q edit pkg/a/a.txt", EDIT_B, signal("b")),
        task("c", EDIT_C, "exit 1"),
        task("a2", 'test -z "$(git status --porcelain)"', "mv pkg/a/a.txt pkg/a/z"),
        expect=1,
    )
    assert outcome.states == {"a": "landed", "b": "landed", "c": "failed", "a2": "landed"}
    assert shared.landed_tasks() == ["a", "b", "a2"] and outcome.json["checks"] == 2
    assert shared.noted("checked").startswith(" M pkg/a/a.txt\n M pkg/b/b.txt\n--\n")
    assert shared.changed(outcome["c"]["saved"]) == ["pkg/c/c.txt"]
    assert shared.git("status", "--porcelain") == "" and shared.read(".env") == "mine"
    assert (shared.repo / ".cache").exists() and "goes unseen" in outcome.text
    assert "your old build output" in outcome.text and "stay in your tree: .cache\n" in outcome.text


def test_a_stray_rejects_the_wave_and_retries_run_alone(shared):
    outcome = shared.run(
        task("a", EDIT_A, "mkdir new", "touch new/stray"),
        task("b", EDIT_B),
        expect=1,
        defaults={"retries": 1},
    )
    assert outcome.states == {"a": "rejected", "b": "landed"} and outcome["b"]["attempts"] == 2
    assert outcome["a"]["ended"] <= outcome["b"]["started"] and "its wave of 2" in outcome.text
    assert shared.changed(outcome["a"]["saved"]) == ["new/stray", "pkg/a/a.txt"]
    assert shared.changed() == ["pkg/b/b.txt"] and not (shared.repo / "new").exists()


@pytest.mark.slow
def test_whatever_a_child_does_to_git_is_found_saved_and_undone(either_storage):
    shared = either_storage
    shared.sh("git branch other; for n in 1 2 3; do echo $n >> README.md; git stash -q; done")
    shared.write({".env": "mine"})

    def state():
        refs = shared.git("for-each-ref", "refs/heads", "refs/tags")
        views = (
            ("symbolic-ref", "HEAD"),
            ("stash", "list"),
            ("config", "--local", "-l"),
            ("status", "--short"),
        )
        return refs, [shared.git(*view) for view in views], shared.read(".env")

    before = state()
    deeds = {
        "commit": ("git commit -qam x", "moved main"),
        "stash": ("git stash -q", "stash"),
        "pop": ("git stash pop -q", "stash"),
        "reset": ("git reset -q --hard", "reset"),
        "rewind": ("git reset -q --hard HEAD~0; git branch -qD other", "moved other"),
        "switch": ("git switch -qc side; git commit -qam x", "switched to side"),
        "config": ("git config user.name x", "config"),
        "drop": ("git stash drop -q 'stash@{1}'", "stash"),
        "clear": ("git stash clear", "stash"),
        "reset again": ("git reset -q --hard", "reset"),
        "tag": ("git tag -am x 'v\u20281'", "moved v"),
        "rename": ("git branch -m other new", "moved new, other"),
        "visit": ("git switch -q other; git commit -qam x; git switch -q main", "moved other"),
        "alias": ("git -c alias.b=branch b mine", "moved mine"),
        "remote": ("git remote add up ../nowhere", "config"),
        "hook": ("echo text > .git/hooks/pre-push", "pre-push"),
        "pick": ("git checkout -q .; git revert -n HEAD", "began a revert"),
        "add": ("git add -A", "index"),
        "unignore": ("rm .gitignore", "out of scope"),
    }
    outcome = shared.run(
        *(task(name, EDIT_A, deed, owner="a") for name, (deed, _) in deeds.items()), expect=1
    )
    for name, (_, said) in deeds.items():
        assert outcome[name]["state"] == "rejected" and said in outcome[name]["reason"], name
    for name in ("commit", "stash", "switch"):
        assert shared.at(outcome[name]["saved"], "pkg/a/a.txt") == "a\nedit"
    assert state() == before and not (shared.repo / ".git/hooks/pre-push").exists()
    assert shared.at(outcome["hook"]["saved"] + "-git-files", "pre-push") == "text"


USER_ELSEWHERE = """git worktree add -q ../later -b later; cd ../other
    echo mine > README.md; git commit -qam mine; git stash drop -q
    git switch -qc second; git commit -q --allow-empty -m second; git switch -q feature
    echo wip > README.md; git stash -q; git tag v1; git branch -qD old; git config my.setting 1
    echo '#!/bin/sh' > "$(git rev-parse --git-path hooks)/post-merge"; git gc -q"""
CHILD_HERE = (
    f"{EDIT_A}; git stash -q; {EDIT_A}; git commit -qam x; git branch childs; git config childs.setting 1"
)


@pytest.mark.parametrize(
    "deed", [EDIT_A, pytest.param(CHILD_HERE, marks=pytest.mark.slow)], ids=["edit", "git"]
)
def test_what_the_user_does_in_another_worktree_stays(either_storage, deed):
    shared = either_storage
    shared.sh("git branch old; git worktree add -q ../other -b feature; echo x > README.md; git stash -q")
    reads = "git branch --list second; git log -1 feature; git config my.setting; git stash list"

    def state():
        refs = shared.git("for-each-ref", "refs/heads", "refs/tags").split("\n")
        views = (("stash", "list"), ("config", "--local", "-l"))
        return [ref for ref in refs if not ref.endswith("/main")], [shared.git(*view) for view in views]

    run = shared.launch(task("a", signal("busy"), await_signal("go"), reads, deed))
    shared.wait_for("busy")
    shared.sh(USER_ELSEWHERE)
    users = state()
    shared.raise_flag("go")
    outcome = shared.outcome(run, expect=0 if deed == EDIT_A else 1)
    assert state() == users and (shared.repo / ".git/hooks/post-merge").exists()
    assert "nothing shows that an agent changed it: feature, git's hooks/post-merge" in outcome.text
    if deed == EDIT_A:
        assert shared.landed_tasks() == ["a"]
    else:
        assert "moved childs, main, and used the stash, and edited git's config;" in outcome["a"]["reason"]
        assert shared.git("rev-parse", "HEAD") == shared.base


def held_commit(editor):
    """Shell: a commit that runs `editor` while it holds the index's lock."""
    return f"GIT_EDITOR='{editor}; :' git commit -a"


KILLED_GIT = held_commit("kill -9 $PPID") + " || true"


@pytest.mark.slow
def test_the_lock_of_a_childs_killed_git_is_removed(shared):
    shared.run(task("a", EDIT_A, KILLED_GIT, "test -e .git/index.lock"))
    assert shared.landed_tasks() == ["a"] and not list((shared.repo / ".git").rglob("*.lock"))


@pytest.mark.slow
def test_it_is_removed_after_the_supervisor_was_killed_too(shared):
    run = shared.launch(task("a", EDIT_A, KILLED_GIT, signal("busy"), "sleep 100"))
    shared.wait_for("busy")
    run.kill()
    shared.finish(run, expect=-9)
    assert (shared.repo / ".git/index.lock").exists()
    shared.supervise("clean")
    shared.git("stash", "-u")


@pytest.mark.slow
def test_a_lock_that_a_live_git_may_hold_stays(shared):
    steps = (EDIT_A, KILLED_GIT, "rm .git/index.lock", signal("busy"), await_signal("held"))
    run = shared.launch(task("a", *steps))
    shared.wait_for("busy")
    script = held_commit(f"{signal('held')}; {await_signal('go')}; false")
    with subprocess.Popen(["sh", "-c", script], cwd=shared.repo, env=shared.env):
        text = shared.outcome(run, expect=None).text
        is_locked = (shared.repo / ".git/index.lock").exists()
        shared.raise_flag("go")
    assert is_locked and "a git is at work here" in text


def test_the_check_is_bisected_in_place(shared):
    shared.configure(check="! grep -q edit pkg/b/b.txt")
    outcome = shared.run(task("a", EDIT_A), task("b", EDIT_B), task("c", EDIT_C), expect=1)
    assert outcome.states == {"a": "landed", "b": "check_failed", "c": "landed"}
    assert shared.changed() == ["pkg/a/a.txt", "pkg/c/c.txt"] and shared.git("status", "--porcelain") == ""


def test_owners_of_one_build_directory_do_not_share_a_wave(shared):
    crates = {f"pkg/{name}/Cargo.toml": f'[package]\nname = "{name}"' for name in "ab"}
    shared.configure({"Cargo.toml": '[workspace]\nmembers = ["pkg/a", "pkg/b"]', **crates})
    outcome = shared.run(task("a", EDIT_A, await_signal("c")), task("b", EDIT_B), task("c", signal("c")))
    assert outcome["a"]["ended"] <= outcome["b"]["started"] and "share target" in outcome.text


def test_it_needs_a_clean_tree_but_for_its_own_files(shared):
    tasks = json.dumps({"tasks": [task("a", EDIT_A), task("a2", "echo > tasks.yaml")]})
    shared.write({"tasks.yaml": tasks, "ownership.yaml": shared.read("ownership.yaml") + "\n", "notes": ""})
    assert "notes" in shared.supervise("run", "--isolation", "shared", expect=2).err
    (shared.repo / "notes").unlink()
    assert "--branch" in shared.supervise("run", "--isolation", "shared", "--branch", "x", expect=2).err
    shared.supervise("run", "--isolation", "shared", expect=1)
    assert shared.changed() == ["pkg/a/a.txt"] and shared.read("tasks.yaml") == tasks
    assert shared.git("status", "--porcelain") == " M ownership.yaml\n?? tasks.yaml"


@pytest.mark.slow
def test_ctrl_c_saves_and_resets_and_a_kill_leaves_the_edits(shared):
    shared.set_tasks(task("a", EDIT_A, signal("busy$SUPERVISE_ATTEMPT"), "sleep 100"))
    run = shared.launch()
    shared.wait_for("busy1")
    run.send_signal(signals.SIGINT)
    assert shared.changed(shared.outcome(run, expect=130)["a"]["saved"]) == ["pkg/a/a.txt"]
    assert shared.git("status", "--porcelain") == ""

    run = shared.launch(flags=["--resume"])
    shared.wait_for("busy2")
    run.kill()
    shared.finish(run, expect=-9)
    assert "git stash -u" in shared.run(flags=["--resume"], expect=2).text
    saved = shared.supervise("report", "--json").json["tasks"][0]["saved"]
    assert saved.endswith("/2") and shared.at(saved, "pkg/a/a.txt") + "\n" == shared.read("pkg/a/a.txt")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "words"),
    [
        ("true", None),
        ("git commit -qam mine", "not at its recorded commit"),
        ("touch $(git rev-parse --git-path index.lock)", "git cannot restore pkg/a/lib/x"),
    ],
)
def test_an_edit_in_a_submodule_is_undone_or_said_to_be_left(shared, then, words):
    shared.sh(
        """
        git init -q "$OUT/lib"; (cd "$OUT/lib"; echo lib > x; git add .; git commit -qm x)
        git -c protocol.file.allow=always submodule -q add "$OUT/lib" pkg/a/lib; git commit -qm lib
        """
    )
    outcome = shared.run(task("a", EDIT_A, "cd pkg/a/lib", "echo edit >> x", then), expect=None)
    assert outcome.status != 0 and shared.read("pkg/a/a.txt") == "a\n"
    assert shared.read("pkg/a/lib/x") == ("lib\nedit\n" if words else "lib\n")
    assert ("could not undo" in outcome.text) == bool(words) and (words or "") in outcome.text
    saved = shared.git("for-each-ref", "--format=%(refname)", "refs/supervise/*/sweeps/*-unlandable")
    assert shared.at(saved, "pkg/a/lib/x") == "lib\nedit"
