"""`--dry-run`, `status`, `report`, `show` and the live table."""

import contextlib
import os
import pty
import subprocess

from tests.harness import SUPERVISE, wait_until
from tests.run.project import EDIT_A, EDIT_B, OWNERS, await_signal, signal, task


def test_dry_run_says_what_waits_and_why(any_project):
    any_project.configure(owners=OWNERS | {"a": {"paths": "pkg/a", "depends_on": "b"}})
    ran = signal("ran")
    any_project.set_tasks(task("a", ran), task("b", ran), task("c", ran), task("c2", ran, paths="pkg/c/x"))
    text = any_project.supervise("run", any_project.file, "--dry-run").out
    assert "2 of 4 tasks can start at once" in text
    assert "waits for b: a depends on b" in text and "waits for c: both may change pkg/c/x" in text
    assert not (any_project.outside / "ran").exists() and not (any_project.repo / ".git/supervise").exists()


def test_status_report_and_show(any_project):
    assert "Nothing has been run" in any_project.supervise("status").out
    run = any_project.launch(task("a", "echo working on it", await_signal("go"), EDIT_B), task("a2", EDIT_A))
    wait_until(lambda: "working on it" in any_project.supervise("status").out)
    assert "1 running, 1 pending" in any_project.supervise("status").out
    any_project.raise_flag("go")
    outcome = any_project.outcome(run, expect=1)
    assert any_project.supervise("report", "--json").json == outcome.json
    assert "✗ a  rejected" in any_project.supervise("report", outcome.json["run"]).out
    shown = any_project.supervise("show", "a").out
    assert "(owned by b)" in shown and "\n+edit\n" in shown and "working on it" in shown
    assert "did you mean 'a2'" in any_project.supervise("show", "a22", expect=2).err


def test_a_terminal_gets_a_live_table_and_no_escapes_from_children(any_project):
    any_project.set_tasks(task("a", r"printf '\033]0;title\007[bold]hi\n'", await_signal("go"), EDIT_A))
    ours, theirs = pty.openpty()
    environment = any_project.env | {"TERM": "xterm", "COLUMNS": "120"}
    command = [SUPERVISE, "run", any_project.file]
    run = subprocess.Popen(command, cwd=any_project.repo, env=environment, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
            if b"[bold]hi" in screen:
                any_project.raise_flag("go")
    assert run.wait() == 0
    assert b"1 running" in screen and b"landed as" in screen
    assert b"\x1b]0" not in screen and b"\x07" not in screen


def test_what_happens_as_a_run_begins_is_told_too(any_project):
    text = any_project.run(task("a", EDIT_A), task("b", "true", irreversible=True)).text
    assert "a  running" in text and "b  held: it is irreversible" in text
