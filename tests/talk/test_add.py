"""`add` and `wait`: a run that needs no file, and no daemon to manage."""

import json
import signal
import subprocess
from contextlib import closing

import pytest

from supervisor.config.task_ids import new_id
from tests.cli.terminal import Terminal
from tests.harness import SUPERVISE, wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task
from tests.run.project import signal as flag

slow = pytest.mark.slow
RESULT = """echo '{"type": "result", "subtype": "success", "result": "Done."}'"""


@pytest.mark.parametrize(
    ("prompt", "script", "name"),
    [
        ("Add retries to the HTTP client", None, "add-retries-http"),
        ("Исправить тест даты\nи другое", None, "исправить-тест-даты"),
        ("तारीख़ की जाँच ठीक करें", None, "तारीख़-की-जाँच"),
        ("修复日期测试的问题以及其他很多问题", None, "修复日期测试的问题以及其"),
        ("Internationalisation infrastructure", None, "internationalisation"),
        ("--- 🎉", None, "task"),
        ("Taken", None, "taken-3"),
        ("", "./tools/fmt.sh --token hunter2", "fmt-sh"),
        ("", "TOKEN=hunter2 make", "task"),
    ],
)
def test_an_id_is_short_and_readable_in_any_script_and_holds_no_argument(prompt, script, name):
    assert new_id(prompt, script, {"taken", "taken-2"}.__contains__) == name


def test_the_first_minute_needs_no_file_and_leaves_nothing_running(talk):
    talk.sh("git rm -q ownership.yaml; git commit -qm bare")
    talk.program("claude", "cat > /dev/null", 'echo x > "pkg/$SUPERVISE_TASK"', RESULT)
    assert "Added add-retries-http" in talk.supervise("add", "Add retries to the HTTP client").out
    talk.supervise("add", "Fix the flaky date test")
    assert talk.wait().states == {"add-retries-http": "landed", "fix-flaky-date": "landed"}
    assert not talk.supervisor()
    subjects = set(talk.git("log", "-2", "--format=%s").split("\n"))
    assert subjects == {"Add retries to the HTTP client", "Fix the flaky date test"}
    assert talk.git("status", "--porcelain") == ""
    wait_until(lambda: not talk.survivors())


@slow
def test_the_agent_is_the_flag_then_the_configuration_then_the_only_one_on_path(talk):
    talk.program("nothing")
    assert "no agent program" in talk.refused("add", "Go")
    for name in ("claude", "codex"):
        talk.program(name, f'touch "$OUT/{name}-$SUPERVISE_TASK"')
    assert "git config supervise.agent claude" in talk.refused("add", "Go")
    assert "did you mean 'codex'" in talk.refused("add", "Go", "--agent", "codx")
    assert talk.supervise("status", "--json").json["run"] is None
    talk.git("config", "supervise.agent", "codex")
    talk.supervise("add", "One")
    talk.supervise("add", "Two", "--agent", "claude")
    talk.wait(expect=1)
    assert {file.name for file in talk.outside.glob("c*")} == {"codex-one", "claude-two"}


@slow
def test_twenty_at_once_make_one_run(talk):
    script = f'{await_signal("go")}; echo x > "pkg/a/$SUPERVISE_TASK"'
    senders = [talk.start("add", "The same words", "--json", "--run", script) for _ in range(20)]
    answers = [talk.finish(sender).json for sender in senders]
    assert len({answer["run"] for answer in answers}) == 1
    talk.raise_flag("go")
    talk.wait()
    names = [answer["tasks"][0]["id"] for answer in answers]
    assert len(set(names)) == 20 and sorted(talk.landed_tasks()) == sorted(names)


@slow
def test_none_is_lost_that_meets_a_run_as_it_ends_and_no_failure_is_hidden(talk):
    talk.add("bad", "false")
    for number in range(12):
        talk.add(f"t{number}", f"touch pkg/a/{number}")
    assert len(talk.wait(expect=1).states) == 13
    assert sorted(talk.landed_tasks()) == sorted(f"t{number}" for number in range(12))
    talk.add("later", EDIT_A)
    assert talk.wait().states == {"later": "landed"}


def test_the_branch_moves_as_work_passes_and_a_task_has_the_environment_of_the_run(talk):
    talk.env["WHOSE_TOKEN"] = "of-the-first-sender"
    run = talk.add("slow", await_signal("go"), EDIT_A)
    talk.env["WHOSE_TOKEN"] = "of-the-second-sender"
    assert talk.add("quick", EDIT_B, 'echo "$WHOSE_TOKEN" > "$OUT/whose"') == run
    assert talk.wait("quick")["quick"]["delivered"]
    assert talk.read("pkg/b/b.txt") == "b\nedit\n" and talk.noted("whose") == "of-the-first-sender\n"
    late = talk.supervise("wait", "--timeout", "0.1s", expect=1)
    assert "Gave up waiting" in late.out and talk.record("slow").state == "running"
    talk.raise_flag("go")
    talk.wait()
    assert b"-sender" not in b"".join(file.read_bytes() for file in talk.repo.glob(".git/supervise/journal*"))


@slow
def test_a_run_survives_its_terminal(talk):
    script = f"supervise add --id a --run '{await_signal('go')}; {EDIT_A}'; sleep 100"
    with closing(Terminal(["sh", "-c", script], talk.box)) as terminal:
        terminal.wait_for("Added")
    talk.raise_flag("go")
    assert talk.wait().states == {"a": "landed"}


@slow
def test_bad_input_is_refused_with_the_next_step_and_starts_nothing(talk):
    assert "no task is called 'x'" in talk.refused("add", "--run", "true", "--needs", "x")
    assert "neither an owner nor a path" in talk.refused("add", "--run", "true", "--scope", "aa")
    for flags in (
        ["--id", "a/b"],
        ["--allow", "../x"],
        ["--scope", ""],
        ["--agent", "claude"],
        ["--file", "x"],
    ):
        talk.refused("add", "--run", "true", *flags)
    assert talk.supervise("wait", "--json").json["run"] is None
    talk.add("a", await_signal("go"))
    talk.add("bad", "false")
    talk.wait("bad", expect=1)
    assert "in use" in talk.refused("add", "--id", "a", "--run", "true")
    assert "supervise retry bad" in talk.refused("add", "--run", "true", "--needs", "bad")
    assert "did you mean 'bad'" in talk.refused("wait", "badd")
    talk.configure(check="false")
    assert "keeps what it read" in talk.supervise("add", "--id", "c", "--run", "true").err
    talk.wait("c")
    talk.git("switch", "-qc", "other")
    assert "you are on other" in talk.refused("add", "--run", "true")
    assert talk.status().states == {"a": "running", "bad": "failed", "c": "unchanged"}


@slow
def test_a_task_can_need_one_of_this_run_or_of_an_earlier_one(talk):
    talk.add("a", EDIT_A)
    talk.wait()
    talk.add("b", "grep -q edit pkg/a/a.txt", EDIT_B, flags=["--needs", "a", "--review"])
    talk.wait()
    talk.add("c", "grep -q edit pkg/b/b.txt", EDIT_C, flags=["--needs", "b"])
    assert talk.wait("c").states == {"c": "pending"}
    talk.supervise("review", "approve", "b")
    talk.wait()
    assert talk.landed_tasks() == ["a", "b", "c"]
    talk.git("reset", "-q", "--hard", talk.base)
    assert "supervise land a" in talk.refused("add", "--run", "true", "--needs", "a")


@slow
def test_a_comment_on_an_added_task_goes_on_by_itself(talk):
    talk.add("a", 'grep -c Shorter "$SUPERVISE_PROMPT_FILE" > pkg/a/new || true', flags=["--review"])
    talk.wait()
    talk.supervise("review", "reject", "a", "-m", "Shorter")
    assert talk.wait()["a"]["attempts"] == 2
    talk.supervise("review", "approve", "a")
    assert talk.read("pkg/a/new") == "1\n"


def test_a_task_joins_a_run_of_a_file_and_is_resumed_with_it(talk):
    run = talk.launch(task("a", flag("a"), await_signal("go"), EDIT_A), flags=["--only", "a"])
    talk.wait_for("a")
    talk.add("b", flag("b"), await_signal("go"), EDIT_B)
    talk.wait_for("b")
    run.send_signal(signal.SIGINT)
    assert "Added b" in talk.finish(run, 130).err
    talk.raise_flag("go")
    talk.supervise("run", "--resume")
    assert sorted(talk.landed_tasks()) == ["a", "b"]


@slow
def test_the_settings_of_tasks_yaml_apply_and_its_tasks_do_not(talk):
    settings = {
        "agents": {"mine": {"command": ["sh", "-c", "cat > pkg/a/prompt; echo > tasks.yaml"]}},
        "defaults": {"gates": ["! grep -q edit pkg/b/b.txt"], "owner": "c"},
        "tasks": [task("c", EDIT_C)],
    }
    talk.write({"tasks.yaml": json.dumps(settings)})
    talk.supervise("add", "Go", "--agent", "mine")
    talk.add("b", EDIT_B)
    talk.set_tasks(task("b2", EDIT_B))
    talk.supervise("add", "--file", talk.file)
    outcome = talk.wait(expect=1)
    assert outcome.states == {"go": "rejected", "b": "check_failed", "b2": "check_failed"} and outcome.strays(
        "go"
    ) == ["tasks.yaml"]


@slow
def test_a_file_is_added_whole_or_not_at_all(talk):
    notes = {"id": "notes", "map": "pkg/*/?.txt", "output": "notes/{name}", "run": "cp {item} {output}"}
    talk.set_tasks(
        task("a", await_signal("go"), EDIT_A), task("b", EDIT_B, needs=["a"]), notes, budget={"usd": 1}
    )
    assert len(talk.supervise("add", "--file", talk.file, "--json").json["tasks"]) == 5
    talk.set_tasks(task("c", EDIT_C), task("a", EDIT_A), budget={"usd": 2})
    error = talk.refused("add", "--file", talk.file)
    assert "'a' is in use" in error and "another 'budget'" in error
    talk.raise_flag("go")
    assert set(talk.wait().states.values()) == {"landed"} and "c" not in talk.landed_tasks()


def test_a_prompt_comes_from_standard_input_and_stays_text(talk):
    prompt = "Fix `date` $(touch pwned)\n\nIt fails; see \x1b[2J.\n"
    argv = [SUPERVISE, "add", "-", "--run", 'cp "$SUPERVISE_PROMPT_FILE" pkg/a/prompt']
    subprocess.run(argv, input=prompt.encode(), cwd=talk.repo, env=talk.env, check=True)
    talk.wait()
    assert prompt in talk.read("pkg/a/prompt") and talk.changed() == ["pkg/a/prompt"]
    assert talk.git("log", "-1", "--format=%s") == "Fix `date` $(touch pwned)"


@slow
def test_a_run_reports_its_own_error_and_its_death(talk):
    steps = "cat >/dev/null", '[ -e "$OUT/broken" ] && exit 1', 'echo "[GNUPG:] SIG_CREATED " >&2', "echo sig"
    (talk.outside / "sign").write_text("\n".join(["#!/bin/sh", *steps]))
    talk.sh('chmod +x "$OUT/sign"; git config gpg.program "$OUT/sign"; git config commit.gpgSign true')
    talk.add("a", flag("broken"), EDIT_A)
    assert "cannot sign" in talk.refused("wait")
    assert "cannot sign" in talk.supervise("status").out and "cannot sign" in talk.status().json["error"]
    assert "cannot sign" in talk.refused("add", "--run", "true")
    talk.git("config", "commit.gpgSign", "false")
    talk.add("b", EDIT_B, flag("b"), await_signal("go"))
    talk.wait("a")
    talk.wait_for("b")
    talk.kill_the_run()
    assert "was killed" in talk.refused("wait") and "supervise run --resume" in talk.supervise("status").out
    for words in (["stop", "b"], ["send", "b", "Hello"]):
        assert "supervise retry b" in talk.refused(*words)
    talk.raise_flag("go")
    talk.supervise("run", "--resume")
    assert talk.landed_tasks() == ["a", "b"] and talk.read("pkg/b/b.txt") == "b\nedit\n"


@slow
def test_an_interrupted_run_of_a_file_is_neither_started_nor_hidden_by_add(talk):
    run = talk.launch(task("a", flag("a"), await_signal("go"), EDIT_A))
    talk.wait_for("a")
    run.send_signal(signal.SIGINT)
    talk.finish(run, 130)
    talk.add("b", EDIT_B)
    assert talk.wait().states == {"b": "landed"}
    assert "is unfinished" in talk.supervise("status").out
    talk.raise_flag("go")
    talk.supervise("run", "--resume")
    assert talk.landed_tasks() == ["b", "a"]


@slow
def test_status_watches_and_show_follows_until_the_end(talk):
    talk.add("a", "echo first", flag("a"), await_signal("go"), "printf 'second \\033[2Jhalf'", EDIT_A)
    talk.wait_for("a")
    with (
        closing(Terminal(["sh", "-c", "supervise status --watch; echo THE END"], talk.box)) as table,
        closing(Terminal(["sh", "-c", "supervise show a --follow; echo THE END"], talk.box)) as log,
    ):
        piped = talk.start("status", "--watch")
        assert b"is running" in piped.stdout.readline()
        table.wait_for("running")
        log.wait_for("first")
        talk.raise_flag("go")
        table.wait_for("THE END")
        log.wait_for("THE END")
    assert "landed" in table.screen and "\x1b[2K" in table.screen and "landed" in talk.finish(piped).out
    assert "second half" in log.screen and "landed as" in log.screen and "\x1b[2J" not in log.screen


@slow
def test_stray_work_is_mended_and_landed_without_an_ownership_file(talk):
    talk.sh("git rm -q ownership.yaml; git commit -qm bare")
    talk.sh("supervise add --id stray --scope ./new --run 'mkdir new; echo b > new/b; echo c > c'")
    talk.sh("! supervise wait")
    talk.sh("supervise show stray; supervise open stray -- rm c; supervise land stray")
    assert talk.git("show", "--format=", "--name-only", "HEAD") == "new/b"


@slow
def test_an_added_file_overrides_only_the_keys_that_it_writes(talk):
    talk.write({"tasks.yaml": json.dumps({"review": {"deletions": True}, "defaults": {"retries": 2}})})
    talk.set_tasks(
        task("a", "rm pkg/a/a.txt"), task("b", "false"), review={"max_waiting": 5}, defaults={"retries": 0}
    )
    talk.supervise("add", "--file", talk.file)
    outcome = talk.wait(expect=1)
    assert outcome["a"]["state"] == "held" and outcome["b"]["attempts"] == 1
