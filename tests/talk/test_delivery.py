"""Moving the branch while the user and the children are at work."""

import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task

slow = pytest.mark.slow
NOTE_THE_TREE = 'git rev-parse HEAD^{tree} >> "$OUT/passed"'


def test_an_uncommitted_edit_keeps_back_only_the_tasks_that_meet_it_and_what_moves_was_checked(talk):
    talk.configure(check=NOTE_THE_TREE)
    talk.write({"pkg/a/a.txt": "mine\n", "pkg/c/new": "mine\n"})
    tasks = (
        task("a", EDIT_A),
        task("a2", "touch pkg/a/2", needs=["a"]),
        task("c", "touch pkg/c/new"),
        task("b", EDIT_B),
    )
    outcome = talk.run(*tasks, expect=1)
    assert talk.landed_tasks() == ["b"] and talk.git("rev-parse", "HEAD^{tree}") in talk.noted("passed")
    assert [it["id"] for it in outcome.json["tasks"] if it["delivered"]] == ["b"]
    assert (
        "main was not moved for a, a2, c" in outcome.text
        and "pkg/a/a.txt" in outcome["a"]["waits_for"][0]["why"]
    )
    assert talk.read("pkg/a/a.txt") == talk.read("pkg/c/new") == "mine\n"
    talk.git("checkout", "pkg/a")
    talk.supervise("land", outcome.json["run"], expect=1)
    assert talk.landed_tasks() == ["b", "a", "a2"]
    (talk.repo / "pkg/c/new").unlink()
    talk.supervise("land", outcome.json["run"])
    assert talk.landed_tasks() == ["b", "a", "a2", "c"] and talk.git("branch", "--list", "supervise/*") == ""


@slow
def test_work_that_passes_only_with_what_waits_waits_too(talk):
    talk.configure(check="! grep -q edit pkg/b/b.txt || grep -q edit pkg/a/a.txt")
    talk.write({"pkg/a/a.txt": "mine\n"})
    talk.run(task("a", EDIT_A), task("b", EDIT_B), task("c", EDIT_C), jobs=1, expect=1)
    assert talk.landed_tasks() == ["c"]


@slow
def test_work_that_regenerates_an_edited_lock_file_waits(talk):
    talk.configure({"lock": "a\n"}, discard=["lock"], regenerate="cp pkg/a/a.txt lock")
    talk.write({"lock": "mine\n"})
    talk.run(task("a", EDIT_A), task("b", EDIT_B), expect=1)
    assert talk.landed_tasks() == ["b"] and talk.read("lock") == "mine\n"


@slow
def test_a_live_run_says_what_waits_and_does_it_again_if_the_users_commit_conflicts(talk):
    talk.write({"pkg/a/a.txt": "mine\n"})
    talk.add("slow", await_signal("go"))
    talk.add("a", 'echo "$(head -1 pkg/a/a.txt) theirs" > pkg/a/a.txt')
    assert not talk.wait("a", expect=1)["a"]["delivered"]
    talk.add("b", EDIT_B)
    talk.wait("b")
    assert "not on main yet: your uncommitted work in pkg/a/a.txt" in talk.supervise("status").out
    talk.git("commit", "-qam", "Mine")
    talk.add("c", "grep -qx mine pkg/a/a.txt", EDIT_C)
    talk.raise_flag("go")
    assert talk.wait()["a"]["attempts"] == 2
    assert talk.read("pkg/a/a.txt") == "mine theirs\n" and sorted(talk.landed_tasks()) == ["a", "b", "c"]


@slow
@pytest.mark.parametrize("starts", ["add", "run"])
def test_retry_serves_work_that_was_left_waiting_and_conflicts_with_the_users_commit(talk, starts):
    talk.write({"pkg/a/a.txt": "mine\n"})
    edit = 'echo "$(head -1 pkg/a/a.txt) theirs" > pkg/a/a.txt'
    talk.add("a", edit) if starts == "add" else talk.run(task("a", edit), expect=1)
    talk.wait(expect=1)
    talk.git("commit", "-qam", "Mine")
    talk.supervise("retry", "a")
    talk.wait()
    assert talk.read("pkg/a/a.txt") == "mine theirs\n" and talk.landed_tasks() == ["a"]


@slow
def test_an_added_task_starts_from_the_users_newest_commit_even_during_a_check(talk):
    talk.configure(check=f"{signal('checking')}; {await_signal('go')}")
    talk.add("a", EDIT_A)
    talk.wait_for("checking")
    talk.commit({"pkg/b/mine": "mine\n"})
    talk.add("b", "echo theirs >> pkg/b/mine", signal("b"))
    talk.wait_for("b")
    talk.raise_flag("go")
    assert talk.wait()["b"]["attempts"] == 1 and talk.read("pkg/b/mine") == "mine\ntheirs\n"


def test_moving_the_branch_shows_in_no_running_childs_workspace_or_verdict(talk_in_each):
    talk = talk_in_each
    # So large that an overlay shows them, and the folders above them, from the checkout itself.
    talk.write({f"{folder}node_modules/{n}": "" for folder in ("", "pkg/b/") for n in range(150)})
    look = "find . -name .git -prune -o -name node_modules -prune -o -print | sort; cat pkg/b/b.txt"
    watch = 'until [ -e "$OUT/go" ]; do set -- * pkg/b/*; case "$*" in *top*|*new*) exit 9; esac; done'
    talk.add(
        "a",
        f'({look}) > "$OUT/before"',
        signal("a"),
        watch,
        f'({look}) > "$OUT/after"',
        EDIT_A,
        flags=["--scope", "a"],
    )
    talk.wait_for("a")
    talk.add("b", EDIT_B, "mkdir top", "touch top/file pkg/b/new", "rm -r pkg/c README.md")
    talk.wait("b")
    assert (talk.repo / "top/file").exists()
    talk.raise_flag("go")
    outcome = talk.wait()
    assert talk.noted("before") == talk.noted("after") and talk.changed(since="HEAD~") == ["pkg/a/a.txt"]
    assert not any("checkout changed" in note for note in outcome.json["notes"])
    wait_until(lambda: not talk.survivors())


@slow
def test_what_the_user_drops_from_a_live_runs_branch_stays_out_and_holds_up_nothing_else(talk):
    talk.add("slow", await_signal("go"), EDIT_C)
    talk.add("one", "touch pkg/a/good pkg/a/junk")
    talk.add("two", signal("two"), await_signal("go"), EDIT_B, flags=["--needs", "one"])
    talk.wait("one")
    talk.wait_for("two")
    talk.git("reset", "-q", "--hard", "HEAD~")
    assert "is not on main" in talk.refused("add", "--run", "true", "--needs", "one")
    talk.add("again", "touch pkg/a/good")
    talk.raise_flag("go")
    assert talk.wait(expect=1).states == {
        "slow": "landed",
        "one": "landed",
        "two": "skipped",
        "again": "landed",
    }
    assert talk.changed() == ["pkg/a/good", "pkg/c/c.txt"]


@slow
@pytest.mark.parametrize("mender", ["a task", "the user"])
def test_a_live_run_gets_past_a_commit_of_the_users_that_breaks_the_check(talk, mender):
    talk.configure(check="test ! -e pkg/b/broken")
    talk.add("slow", await_signal("go"), EDIT_C)
    talk.add("a", signal("a"), await_signal("broken"), EDIT_A)
    talk.wait_for("a")
    talk.commit({"pkg/b/broken": ""})
    talk.raise_flag("broken")
    wait_until(lambda: "as the base fails" in (talk.record("a").reason or ""))
    if mender == "the user":
        talk.sh("git rm -q pkg/b/broken; git commit -qm Mend")
    else:
        talk.add("mend", "rm pkg/b/broken")
    talk.raise_flag("go")
    assert set(talk.wait().states.values()) == {"landed"} and talk.changed() == ["pkg/a/a.txt", "pkg/c/c.txt"]


@slow
def test_work_that_waits_goes_on_by_itself_once_the_way_is_clear(talk):
    talk.write({"pkg/a/a.txt": "mine\n"})
    talk.add("slow", await_signal("go"))
    talk.add("a", EDIT_A)
    talk.wait("a", expect=1)
    talk.git("checkout", "pkg/a")
    wait_until(lambda: talk.landed_tasks() == ["a"])


@slow
def test_the_runs_own_branch_keeps_up_with_what_waits(talk):
    talk.write({"pkg/a/a.txt": "mine\n"})
    run = talk.add("a", EDIT_A)
    for name in "bc":
        talk.wait(expect=1)
        talk.add(name, f"touch pkg/{name}/new")
    assert " at " not in talk.supervise("wait", "c").out.partition("The work is on")[2]
    assert talk.landed_tasks(f"supervise/{run}") == ["b", "c", "a"]
    talk.git("checkout", "pkg/a")
    talk.supervise("land", run)
    assert talk.git("branch", "--list", "supervise/*") == ""


@slow
@pytest.mark.parametrize("is_live", [True, False])
def test_a_commit_that_the_user_has_cherry_picked_does_not_land_again(talk, is_live):
    talk.write({"pkg/a/a.txt": "mine\n"})
    talk.add("slow", await_signal("go") if is_live else "true")
    talk.add("a", EDIT_A)
    commit = talk.wait("a", expect=1)["a"]["commit"]
    # Apart from the branch, which then moves once.
    talk.sh(
        f"git switch -qc apart; git commit -qam Mine; git cherry-pick -X theirs {commit}; git switch -qC main"
    )
    talk.add("b", EDIT_B)
    talk.raise_flag("go")
    assert "not on" not in talk.supervise("wait").out and talk.landed_tasks() == ["a", "b"]


@slow
def test_passed_work_whose_need_must_be_done_again_follows_that(talk):
    talk.write({"pkg/a/a.txt": "mine\n"})
    talk.add("slow", await_signal("go"))
    talk.add("a", 'echo "$(head -1 pkg/a/a.txt) theirs" > pkg/a/a.txt')
    talk.add("b", "cp pkg/a/a.txt pkg/b/copy", flags=["--needs", "a"])
    talk.wait("b", expect=1)
    talk.git("commit", "-qam", "Mine")
    talk.raise_flag("go")
    talk.wait()
    assert talk.landed_tasks() == ["a", "b"] and talk.read("pkg/b/copy") == "mine theirs\n"
