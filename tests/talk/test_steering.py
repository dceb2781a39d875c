"""`stop`, `send`, `retry` and `ask`."""

import json
import shlex

import pytest

from tests.agents.warm import AGENTS, turn
from tests.dashboard.serving import Dashboard
from tests.harness import SUPERVISE, wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task
from tests.talk.conversation import keep_prompt, told
from tests.talk.test_add import RESULT

slow = pytest.mark.slow
#: What Claude Code does after each tool call.
AFTER_A_TOOL = 'echo "{}" | sh "$SUPERVISE_MAILBOX/deliver" >> "$OUT/heard"'


def test_stop_saves_the_work_and_the_rest_go_on_and_retry_brings_back_what_needed_it(talk):
    talk.add("a", f"{told('Enough')} && exit 0", EDIT_A, "sleep 600 &", signal("a"), "sleep 600")
    talk.add("b", EDIT_B, flags=["--needs", "a"])
    talk.add("c", await_signal("go"), EDIT_C)
    talk.wait_for("a")
    assert "supervise retry a" in talk.supervise("stop", "a").out
    now = talk.status()
    assert now.states == {"a": "cancelled", "b": "skipped", "c": "running"}
    assert talk.at(now["a"]["saved"], "pkg/a/a.txt") == "a\nedit" and ["sleep", "600"] not in talk.survivors()
    assert "supervise retry -m TEXT a" in talk.refused("send", "a", "Hello")
    assert "and after it b" in talk.supervise("retry", "a", "--continue", "-m", "Enough").out
    talk.wait("b")
    assert "has landed" in talk.refused("send", "a", "Hello") and "has landed" in talk.refused("retry", "a")
    assert "supervise stop c" in talk.refused("retry", "c")
    talk.raise_flag("go")
    talk.wait()
    assert talk.landed_tasks() == ["a", "b", "c"]


@slow
def test_stop_all_ends_children_gates_and_what_has_yet_to_start_but_leaves_held_work(talk):
    gated = task("b", EDIT_B, gates=[f"{signal('gate')}; sleep 600"])
    tasks = (
        task("a", EDIT_A, "trap 'exit 0' TERM", signal("a"), "sleep 600 & wait"),
        task("a2", EDIT_A),
        gated,
    )
    run = talk.launch(*tasks, task("c", EDIT_C, review=True))
    talk.wait_for("a")
    talk.wait_for("gate")
    talk.until("c", "held")
    talk.supervise("stop", "--all")
    outcome = talk.outcome(run, 1)
    assert outcome.states == {"a": "cancelled", "a2": "cancelled", "b": "cancelled", "c": "held"}
    assert outcome["a"]["saved"] and outcome["b"]["saved"] and not talk.changed()
    talk.supervise("stop", "c")
    assert talk.supervise("review", "list", "--json").json["tasks"] == []
    assert "Nothing is at work" in talk.supervise("stop", "--all").out
    talk.refused("stop")


def test_a_child_that_cannot_listen_is_stopped_and_continues_with_the_message(talk):
    talk.add("a", keep_prompt(), f"{told('backoff')} && exit 0", EDIT_A, signal("a"), "sleep 600")
    talk.add("b", keep_prompt(), EDIT_B, flags=["--needs", "a"])
    talk.wait_for("a")
    assert "when it starts" in talk.supervise("send", "b", "Mind the gap").out
    assert "is being stopped, and continues" in talk.supervise("send", "a", "Use backoff").out
    assert talk.wait()["a"]["attempts"] == 2
    assert talk.read("pkg/a/a.txt") == "a\nedit\n" and "Mind the gap" in talk.noted("b.1")


def test_a_preset_gets_a_message_and_a_wider_scope_within_its_turn(talk):
    talk.program(
        "claude", AFTER_A_TOOL, signal("a"), await_signal("go"), AFTER_A_TOOL, EDIT_A, EDIT_B, RESULT
    )
    talk.supervise("add", "Go", "--scope", "a")
    talk.wait_for("a")
    assert "within its turn" in talk.supervise("send", "go", "Also $b", "--allow", "pkg/b").out
    talk.raise_flag("go")
    assert talk.wait()["go"]["attempts"] == 1
    heard = json.loads(talk.noted("heard"))["hookSpecificOutput"]["additionalContext"]
    assert "Also $b" in heard and "- pkg/b" in heard and len(talk.changed()) == 2
    talk.supervise("audit", "--base", talk.base)


@slow
def test_a_message_that_a_preset_ends_without_is_not_lost(talk):
    talk.program("claude", keep_prompt(), signal("a"), await_signal("go"), "echo x > pkg/a/new", RESULT)
    talk.supervise("add", "Go")
    talk.wait_for("a")
    talk.supervise("send", "go", "One more thing")
    talk.raise_flag("go")
    assert talk.wait()["go"]["attempts"] == 2 and "One more thing" in talk.noted("go.2")


@slow
def test_a_held_scope_grows_only_once_no_other_task_has_the_path(talk):
    widened = (
        f"if {told('Also b')}; then grep -q edit pkg/b/b.txt; {EDIT_B}; else {signal('a')}; sleep 600; fi"
    )
    run = talk.launch(task("a", widened), task("b", signal("b"), await_signal("go"), EDIT_B))
    talk.wait_for("a")
    talk.wait_for("b")
    talk.supervise("send", "a", "Also b", "--allow", "pkg/b")
    talk.until("a", "pending")
    talk.raise_flag("go")
    talk.outcome(run)
    assert talk.landed_tasks() == ["b", "a"]


def asking(*flags):
    """Shell: edits and asks at first; with an answer, edits pkg/b too."""
    ask = shlex.join(["supervise", "ask", "May I change b?\nIt has the client.", *flags])
    return keep_prompt(), f"if {told('The answer')}; then {EDIT_B}; else {EDIT_A}; {ask}; fi"


def test_a_question_holds_the_task_and_those_that_need_it_until_a_person_grants_the_path(talk):
    outcome = talk.run(task("a", *asking("--allow", "pkg/b")), task("c", EDIT_C, needs=["a"]))
    assert outcome.states == {"a": "held", "c": "pending"} and not talk.changed()
    assert outcome["a"]["question"] == "May I change b?\nIt has the client." and outcome["a"]["saved"]
    assert "supervise send a TEXT" in outcome.text and "It has the client." in talk.supervise("status").out
    assert "supervise ask" in talk.noted("a.1")
    assert talk.run(flags=["--resume"])["a"]["attempts"] == 1
    talk.supervise("review", "approve", "a")
    outcome = talk.wait()
    assert outcome.states == {"a": "landed", "c": "landed"} and outcome["a"]["question"] is None
    assert talk.read("pkg/a/a.txt") == "a\nedit\n" and "You asked: May I change b?" in talk.noted("a.2")


@slow
@pytest.mark.parametrize("words", [["send", "a", "No"], ["review", "reject", "a", "-m", "No"]])
def test_an_answer_grants_nothing_by_itself_and_a_retry_can(talk, words):
    talk.add("a", *asking("--allow", "pkg/b"), flags=["--scope", "a"])
    talk.wait()
    talk.supervise(*words)
    assert talk.wait(expect=1).strays("a") == ["pkg/b/b.txt"] and "The answer: No" in talk.noted("a.2")
    talk.supervise("retry", "a", "--allow", "pkg/b", "--continue")
    talk.wait()
    assert "Undo your changes" not in talk.noted("a.3")


@slow
@pytest.mark.parametrize("isolation", ["overlay", "copy", "shared"])
def test_ask_works_in_every_workspace_whatever_the_path(talk, isolation):
    if isolation == "overlay":
        talk.require_overlay()
    talk.isolation, talk.env["PATH"] = isolation, "/usr/bin:/bin"
    (talk.outside / "bash-env").write_text("THEIRS=Four")
    talk.env["BASH_ENV"] = "$OUT/bash-env"
    by_its_path = (
        'env -i "$(sed -n "s/.*that command is \\([^ ]*\\)\\. .*/\\1/p" "$SUPERVISE_PROMPT_FILE")" ask Two'
    )
    outcome = talk.run(
        task("a", "cd pkg", "! supervise ask ''", "! supervise ask Why --allow ../x", "supervise ask One"),
        task("b", by_its_path),
        task("c", f"{SUPERVISE} ask Three"),
        task("d", "bash -lc 'supervise ask $THEIRS'", paths=["d"]),
    )
    assert [it["question"] for it in outcome.json["tasks"]] == ["One", "Two", "Three", "Four"]
    assert "only a task's agent" in talk.refused("ask", "Why?")


@slow
def test_a_warm_worker_asks_for_the_task_at_hand_alone(talk):
    asks = turn("a", "subprocess.run(['supervise', 'ask', 'Why?'], check=True)")
    outcome = talk.run(asks, turn("b", "Path('pkg/b/new').touch()"), agents=AGENTS, jobs=1)
    assert outcome.states == {"a": "held", "b": "landed"} and outcome["b"]["warm"]


@slow
def test_a_child_cannot_add_steer_or_approve_even_by_reaching_for_the_checkout(talk_in_each):
    talk = talk_in_each
    talk.add("held", EDIT_B, flags=["--review"])
    talk.wait()
    commands = [
        "add --run true",
        "review approve held",
        "send a Go --allow pkg/b",
        "retry held",
        "stop --all",
    ]
    ways = ["supervise", f"env -u SUPERVISE_WORKSPACE {SUPERVISE}", f"supervise -C {talk.repo}"]
    talk.add(
        "a", *(f'{way} {words} 2>> "$OUT/errors" && exit 1' for way in ways for words in commands), "true"
    )
    assert talk.wait().states == {"held": "held", "a": "unchanged"}
    assert talk.noted("errors").count("error: ") == 15 and not talk.changed()


def test_an_unchanged_task_shows_its_last_words(talk):
    outcome = talk.run(task("a", command=["echo", "It needs core.py."], prompt="Go"))
    for text in (outcome.text, talk.supervise("status").out, talk.supervise("report").out):
        assert "It needs core.py." in text
    assert "supervise retry -m TEXT a" in outcome.text


@slow
def test_retry_takes_a_task_of_any_run_alone_and_beside_a_live_one(talk):
    mended = 'test -e "$OUT/mended"'
    tasks = (
        task("a", EDIT_A, mended),
        task("a2", EDIT_A, needs=["a"]),
        task("b", EDIT_B, mended),
        task("c", "false"),
    )
    talk.run(*tasks, expect=1)
    assert "go on with a first" in talk.refused("retry", "a2")
    talk.raise_flag("mended")
    talk.supervise("retry", "a")
    assert talk.wait().states == {"a": "landed", "a2": "landed"}
    talk.add("slow", await_signal("go"))
    talk.supervise("retry", "b", "--fresh")
    assert talk.wait("b")["b"]["delivered"] and talk.status().states == {"slow": "running", "b": "landed"}
    assert talk.landed_tasks() == ["a", "a2", "b"] and talk.record("c").state == "failed"


@slow
def test_neither_a_message_nor_a_retry_gets_past_a_reviewer(talk):
    talk.run(task("a", EDIT_A, review=True), task("b", signal("b"), irreversible=True))
    for name in "ab":
        assert "supervise review" in talk.refused("send", name, "Go") + talk.refused("retry", name)
        talk.supervise("stop", name)
        talk.supervise("retry", name)
        assert talk.wait(name).states == {name: "held"}
    assert not talk.changed() and not (talk.outside / "b").exists()


@slow
def test_a_task_that_began_after_an_unchanged_need_lands_though_that_is_retried(talk):
    talk.add("a", f"if {told('Really')}; then {await_signal('a')}; {EDIT_A}; fi")
    talk.add("b", signal("b"), await_signal("go"), EDIT_B, flags=["--needs", "a"])
    talk.wait_for("b")
    talk.supervise("retry", "a", "-m", "Really")
    talk.raise_flag("go")
    talk.wait("b")
    talk.raise_flag("a")
    assert talk.wait().states == {"a": "landed", "b": "landed"}


@slow
def test_retry_of_a_task_that_a_kill_cut_short_has_its_message_and_stop_all_ends_such_a_run(talk):
    talk.add("a", EDIT_A, f"{told('Enough')} || {{ {signal('a')}; sleep 600; }}")
    talk.wait_for("a")
    talk.kill_the_run()
    talk.supervise("retry", "a", "-m", "Enough", "--fresh")
    assert talk.wait()["a"]["attempts"] == 2 and talk.read("pkg/a/a.txt") == "a\nedit\n"
    talk.add("b", signal("b"), "sleep 600")
    talk.wait_for("b")
    talk.kill_the_run()
    talk.supervise("stop", "--all")
    assert talk.wait(expect=1).json["state"] == "finished"
    talk.run(task("c", EDIT_C))


@slow
def test_an_answer_sets_going_all_that_waited_in_a_run_of_a_file(talk):
    first = task("a", *asking(), owner=["a", "b"])
    assert (
        talk.run(first, task("a2", "touch pkg/a/new"), task("c", "false"), expect=1)["a2"]["state"]
        == "pending"
    )
    talk.set_tasks(first, task("a2", "touch pkg/a/new"), task("c", "false"), task("c2", EDIT_C))
    talk.supervise("send", "a", "Yes")
    assert talk.wait(expect=1).states == {"a": "landed", "a2": "landed", "c": "failed"}
    assert talk.record("c").last.number == 1


@slow
def test_a_retry_hides_neither_an_unseen_failure_nor_its_own_run_from_resume(talk):
    mended = 'test -e "$OUT/mended"'
    talk.run(task("a", EDIT_A, mended), task("b", EDIT_B, mended), expect=1)
    talk.supervise("retry", "a")
    wait_until(lambda: not talk.supervisor())
    talk.raise_flag("mended")
    talk.supervise("retry", "b")
    assert talk.wait(expect=1).states == {"a": "failed", "b": "landed"}
    talk.supervise("run", "--resume")
    assert talk.landed_tasks() == ["b", "a"]


@slow
def test_retry_takes_the_task_as_its_file_has_it_now_and_a_maps_id_for_its_items(talk):
    notes = {
        "id": "notes",
        "map": "pkg/*/?.txt",
        "output": "notes/{name}",
        "run": "[ {stem} = c ] && cp {item} {output}",
    }
    talk.run(task("a", "false"), notes, expect=1)
    talk.set_tasks(task("a", EDIT_B, owner="b"), notes | {"run": "cp {item} {output}"})
    assert "has changed in its task file" in talk.supervise("retry", "a").err
    talk.supervise("retry", "notes")
    talk.wait()
    assert talk.read("pkg/b/b.txt") == "b\nedit\n"
    talk.add("index", "ls notes > pkg/c/index", flags=["--needs", "notes"])
    talk.wait()
    assert talk.read("pkg/c/index") == "a.txt\nb.txt\nc.txt\n" and "no item" in talk.refused("retry", "notes")


@slow
def test_a_new_task_does_not_get_the_flags_of_a_run_that_an_answer_took_up(talk):
    talk.configure(check="test ! -e pkg/c/bad")
    talk.run(
        task("a", *asking(), owner=["a", "b"]), task("c", EDIT_C, review=True), flags=["--check", "true"]
    )
    talk.supervise("send", "a", "Yes")
    talk.wait()
    talk.add("bad", "touch pkg/c/bad")
    assert talk.wait(expect=1).states == {"bad": "check_failed"}


@slow
def test_a_retry_repeats_no_task_that_a_later_run_has_landed(talk):
    talk.run(task("a", EDIT_A, review=True), task("b", EDIT_B, needs=["a"]), task("c", "false"), expect=1)
    talk.supervise("review", "approve", "a")
    talk.run(flags=["--only", "b"])
    talk.supervise("retry", "c")
    assert talk.wait(expect=1).states == {"c": "failed"} and talk.landed_tasks() == ["a", "b"]


@slow
def test_editing_the_file_of_a_waiting_run_waives_no_approval(talk):
    held = task("c", EDIT_C, review=True)
    talk.run(task("a", "false", review=True), held, expect=1)
    talk.set_tasks(task("a", EDIT_A), held)
    talk.supervise("retry", "a")
    assert talk.wait("a").states == {"a": "held"}


@slow
def test_a_dead_run_that_is_given_up_says_how_its_passed_work_gets_to_the_branch(talk):
    run = talk.launch(task("a", EDIT_A), task("b", signal("b"), "sleep 600"))
    talk.wait_for("b")
    talk.until("a", "landed")
    talk.kill_the_run()
    talk.finish(run, None)
    talk.file.unlink()
    talk.add("c", EDIT_C)
    talk.wait()
    assert "supervise stop --all" in talk.supervise("status").out
    talk.supervise("stop", "--all")
    name = talk.supervise("show", "a").out.partition("\n  run ")[2].partition(";")[0]
    assert "unfinished" not in talk.supervise("status").out
    assert f"supervise land {name}" in talk.supervise("report", name).out
    talk.supervise("land", name)
    assert talk.landed_tasks() == ["c", "a"]


@slow
def test_an_irreversible_task_that_is_told_more_needs_a_new_approval(talk):
    talk.run(task("b", signal("b"), irreversible=True))
    talk.supervise("review", "approve", "b")
    talk.supervise("retry", "b", "-m", "To production")
    assert "and is told: To production" in talk.wait("b")["b"]["hold"]["command"]
    assert not (talk.outside / "b").exists()
    talk.supervise("review", "approve", "b")
    assert talk.wait("b").states == {"b": "unchanged"} and (talk.outside / "b").exists()


@slow
def test_a_task_that_is_stopped_during_setup_takes_no_message_and_its_child_never_starts(talk):
    talk.configure(setup=f"{signal('setup')}; {await_signal('go')}")
    talk.add("a", signal("a"))
    talk.wait_for("setup")
    stop = talk.start("stop", "a")
    wait_until(lambda: talk.record("a").stopping)
    assert "told to stop" in talk.refused("send", "a", "Hello")
    talk.raise_flag("go")
    assert "cancelled" in talk.finish(stop).out and not (talk.outside / "a").exists()


@slow
def test_the_dashboard_shows_a_question_and_an_edit_by_hand_and_takes_the_answer(talk):
    run = talk.add("a", *asking("--allow", "pkg/b"), flags=["--scope", "a"])
    talk.wait()
    talk.supervise("open", "a", "--", "touch", "pkg/a/mine")
    ui = Dashboard(talk.box)
    (entry,) = ui.get("state")["waiting"]
    assert entry["command"] == "May I change b?\nIt has the client.\n\nIt asks for: pkg/b"
    assert "edited by hand" in json.dumps(ui.get("task", run=run, task="a"))
    assert "error" not in ui.outcome(ui.decide(entry, True, comment="Keep it small"))
    talk.wait()
    assert "The answer: Keep it small" in talk.noted("a.3") and len(talk.changed()) == 3
