"""`open`, and a running task's diff."""

import signal as signals
from contextlib import closing

import pytest

from tests.cli.terminal import Terminal
from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task

slow = pytest.mark.slow


def opened(talk, name, script, expect=0):
    return talk.supervise("open", name, "--", "sh", "-ec", script, expect=expect)


def test_it_has_the_work_and_the_dependencies_and_what_is_mended_there_lands(talk_in_each):
    talk = talk_in_each
    talk.configure(setup="mkdir -p .cache; cat pkg/a/package.json > .cache/installed || true")
    talk.write({"node_modules/left-pad": "lent\n"})
    talk.run(task("a", EDIT_A, EDIT_B, "echo dependency > pkg/a/package.json"), expect=1)
    talk.commit({"pkg/c/newer": ""})
    look = opened(
        talk, "a", "cat node_modules/left-pad .cache/installed pkg/c/newer; git status -s; exit 7", expect=7
    )
    assert look.out == "lent\ndependency\n M pkg/a/a.txt\n M pkg/b/b.txt\n?? pkg/a/package.json\n"
    assert len(talk.record("a").attempts) == 1
    mended = opened(talk, "a", "git checkout -q pkg/b; echo mine >> pkg/a/a.txt; git commit -qam 'By hand'")
    assert "saved as attempt 2" in mended.err and "supervise land a" in mended.err
    assert talk.git("status", "--porcelain") == "" and talk.read("pkg/a/a.txt") == "a\n"
    talk.supervise("land", "a")
    assert talk.read("pkg/a/a.txt") == "a\nedit\nmine\n" and talk.git("log", "-1", "--format=%s") == "By hand"
    assert [
        ref[-2:] for ref in talk.git("for-each-ref", "--format=%(refname)", "refs/**/tasks/**").split()
    ] == ["/1", "/2"]


def test_a_running_task_is_a_copy_to_look_at_and_show_has_its_diff(talk_in_each):
    talk = talk_in_each
    talk.add("a", EDIT_A, "rm README.md", signal("a"), await_signal("go"))
    talk.wait_for("a")
    assert "+edit" in (shown := talk.supervise("show", "a").out) and "-readme" in shown
    result = opened(talk, "a", f"git status -s; {EDIT_B}")
    assert result.out == " D README.md\n M pkg/a/a.txt\n"
    assert talk.at(result.err.partition("saved as ")[2].partition(";")[0], "pkg/b/b.txt") == "b\nedit"
    talk.raise_flag("go")
    talk.wait()
    assert talk.changed() == ["README.md", "pkg/a/a.txt"]


@slow
def test_runs_and_clean_come_and_go_while_it_is_open(talk_in_each):
    talk = talk_in_each
    talk.run(task("a", EDIT_A, "false"), expect=1)
    visit = talk.start(
        "open", "a", "--", "sh", "-c", f"{EDIT_A}; {signal('in')}; {await_signal('out')}; {EDIT_A}"
    )
    talk.wait_for("in")
    assert opened(talk, "a", "cat pkg/a/a.txt").out == "a\nedit\n"
    talk.supervise("clean")
    talk.add("b", await_signal("go"), EDIT_B)
    talk.raise_flag("out")
    talk.finish(visit)
    talk.supervise("land", "a")
    assert talk.wait("a")["a"]["delivered"] and talk.read("pkg/a/a.txt") == "a\n" + "edit\n" * 3


@slow
def test_a_conflict_is_resolved_by_hand_and_no_marker_lands(talk):
    talk.run(task("a", "echo theirs > pkg/a/a.txt", "false"), expect=1)
    talk.commit({"pkg/a/a.txt": "mine\n"})
    assert "conflict markers: pkg/a/a.txt" in opened(talk, "a", "touch pkg/a/other").err
    refused = talk.supervise("land", "a", expect=1).text
    assert "failed: left conflict markers" in refused and "supervise open a" in refused
    opened(talk, "a", "echo both > pkg/a/a.txt")
    talk.supervise("land", "a")
    assert talk.read("pkg/a/a.txt") == "both\n"


@slow
@pytest.mark.parametrize("flags", [[], ["--wait"]])
def test_held_work_that_is_edited_needs_a_new_approval_and_passes_its_gates_again(talk, flags):
    gate = "! grep -q FORBIDDEN pkg/a/a.txt"
    run = talk.launch(
        task("a", EDIT_A, review=True, gates=[gate]), task("c", EDIT_C, review=True), flags=flags
    )
    wait_until(lambda: len(talk.supervise("review", "list", "--json").json["tasks"]) == 2)
    shown = talk.record("a").holds[-1].subject
    opened(talk, "a", "echo FORBIDDEN >> pkg/a/a.txt")
    opened(talk, "c", "echo mine >> pkg/c/c.txt")
    assert "not what you were shown" in talk.refused("review", "approve", "--tree", shown, "a")
    talk.supervise("review", "approve", "a", "c", expect=None)
    talk.finish(run, None)
    assert talk.record("a").state == "check_failed" and talk.changed() == ["pkg/c/c.txt"]
    assert talk.read("pkg/c/c.txt") == "c\nedit\nmine\n"


@slow
def test_a_shell_has_a_terminal_of_its_own_and_a_closed_one_loses_nothing(talk_in_each):
    talk = talk_in_each
    talk.run(task("a", EDIT_A, "false"), expect=1)
    with closing(Terminal(["supervise", "open", "a"], talk.box, SHELL="/bin/bash")) as terminal:
        terminal.wait_for("private copy")
        terminal.type("echo $((6 * 7)) > /dev/tty; sleep 600\n")
        terminal.wait_for("42")
        wait_until(lambda: ["sleep", "600"] in talk.survivors())
        terminal.type("\x03")
        wait_until(lambda: ["sleep", "600"] not in talk.survivors())
        terminal.type("echo mine >> pkg/a/a.txt; sleep 500 & echo $((7 * 7))th\n")
        terminal.wait_for("49th")
    assert "job control" not in terminal.screen
    assert talk.at(talk.record("a").last.saved, "pkg/a/a.txt") == "a\nedit\nmine"
    wait_until(lambda: not talk.survivors())


@slow
@pytest.mark.parametrize("words", [["clean"], ["open", "a", "--", "true"]])
def test_the_edits_of_an_open_that_is_killed_are_saved_by_the_next_command(talk_in_each, words):
    talk = talk_in_each
    talk.run(task("a", "false"), expect=1)
    visit = talk.start("open", "a", "--", "sh", "-c", f"{EDIT_A}; {signal('in')}; sleep 600")
    talk.wait_for("in")
    visit.send_signal(signals.SIGKILL)
    visit.communicate()
    ref = talk.supervise(*words).text.partition("saved as ")[2].split()[0]
    assert talk.at(ref, "pkg/a/a.txt") == "a\nedit"
    assert "no conversation" in talk.refused("open", "a", "--agent")


@slow
def test_status_says_how_to_land_an_edit_and_a_retry_goes_on_from_it(talk):
    talk.run(task("a", "test -e pkg/a/mine"), expect=1)
    assert "leave it" in opened(talk, "a", "touch pkg/a/mine; ! supervise land a").err
    assert "supervise land a" in talk.supervise("status").out
    talk.supervise("retry", "a")
    talk.wait()
    assert talk.changed() == ["pkg/a/mine"]
