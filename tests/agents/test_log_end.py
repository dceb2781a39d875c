"""The end of an agent's log, where a person or the next attempt reads it."""

import shlex

from supervisor.agents.steps.log_end import latest, readable_tail
from tests.agents.events import claude, claude_call, claude_result, lines
from tests.agents.warm import attempts
from tests.harness import wait_until
from tests.run.project import EDIT_A, await_signal, task
from tests.talk.conversation import Conversation, keep_prompt


def prints(*events):
    return shlex.join(["printf", "%s\\n", *lines(*events)])


def test_the_status_and_the_next_attempt_get_steps_and_not_events(sandbox):
    project = Conversation(sandbox, "auto")
    sandbox.env["DEPLOY_TOKEN"] = secret = "hunter2-" * 30  # longer than a title
    failure = claude_result("1", "collecting\n" * 3_000 + "1 failed", is_error=True)
    project.program(
        "claude",
        keep_prompt(),
        f'[ "$SUPERVISE_ATTEMPT" = 2 ] && {EDIT_A} && exec {prints(claude("result", subtype="success"))}',
        prints(claude_call("0", "Bash", command=f"deploy {secret}")),
        await_signal("seen"),
        prints(claude_call("1", "Bash", command="pytest -q"), failure),
        "exit 1",
    )
    run = project.launch(task("a", agent="claude", prompt="Go.", retries=1))
    wait_until((sandbox.outside / "a.1").exists)
    wait_until(lambda: attempts(project)["a"].last_output)
    assert attempts(project)["a"].last_output == "Run deploy …"
    project.raise_flag("seen")
    project.outcome(run)
    assert project.record("a").attempts[0].last_output == "Run pytest -q"
    told = project.noted("a.2").partition("The end of the log:\n")[2]
    assert "    ✗ Run pytest -q\n" in told and "        1 failed\n" in told and "{" not in told


def test_no_half_of_an_event_is_shown(tmp_path):
    huge, call, unfinished = lines(
        claude_result("0", "x" * 2**20), *[claude_call("1", "Bash", command="ls")] * 2
    )
    (log := tmp_path / "log").write_text(f"{huge}\n{call}\n")
    assert readable_tail(log, 40) == ["• Run ls"]
    log.write_text(f"{huge}\n{call}\n{unfinished[:30]}")
    assert latest(log, "", str) == "Run ls"


def test_a_plain_log_ends_as_it_is_and_a_missing_one_is_empty(tmp_path):
    log = tmp_path / "log"
    assert (readable_tail(log, 2), latest(log, "", str)) == ([], None)
    log.write_text('one\n\x1b[1mtwo is long\x1b[0m\r\n\n{"a": 1}')
    assert (readable_tail(log, 2, width=8), latest(log, "", str)) == (["two is …", '{"a": 1}'], '{"a": 1}')
