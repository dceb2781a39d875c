"""Output that nobody reads: a closed pipe, a closed descriptor, a terminal that has gone."""

import os
import pty
import subprocess

import pytest

from tests.harness import SUPERVISE
from tests.run.project import EDIT_A, Project, await_signal, signal, task


@pytest.fixture
def project(sandbox):
    return Project(sandbox, "copy")


def unread(project, *arguments, closed=("stdout",), stdin=b""):
    """The exit code, and what the stream that is still read got."""
    reader, writer = os.pipe()
    os.close(reader)
    streams = {name: writer if name in closed else subprocess.PIPE for name in ("stdout", "stderr")}
    done = subprocess.run([SUPERVISE, *arguments], cwd=project.repo, env=project.env, input=stdin, **streams)
    os.close(writer)
    return done.returncode, (done.stdout or done.stderr or b"").decode()


def test_a_run_lands_its_work_and_exits_0(project):
    project.set_tasks(task("a", EDIT_A))
    assert unread(project, "run", project.file) == (0, "")
    assert project.landed_tasks() == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize("closed", [("stdout",), ("stderr",), ("stdout", "stderr")], ids="+".join)
def test_every_command_keeps_its_exit_code(project, closed):
    project.set_tasks(task("a", EDIT_A), task("b", "touch stray"), task("c", "touch pkg/c/x", review=True))
    project.write({"stray.txt": ""})
    with_json = {
        ("run", project.file): 1,
        ("run", project.file, "--dry-run"): 0,
        ("run", "missing.yaml"): 2,
        ("audit", "--owner", "a"): 1,
        ("review", "list"): 0,
        **dict.fromkeys([("status",), ("report",), ("plan",)], 0),
    }
    without = {
        ("nonsense",): 2,
        ("land", "b"): 1,
        ("who", "pkg/a"): 0,
        **dict.fromkeys([("--help",), ("--version",), ("schema", "tasks"), ("completion", "bash")], 0),
        **dict.fromkeys([("show", "b"), ("review",), ("hook", "claude", "--install"), ("clean",)], 0),
    }
    commands = with_json | {(*words, "--json"): code for words, code in with_json.items()} | without
    for words, code in commands.items():
        status, text = unread(project, *words, closed=closed)
        assert status == code and "Traceback" not in text and "Broken pipe" not in text, (words, text)


@pytest.mark.slow
def test_work_that_was_not_shown_is_not_approved(project):
    project.run(task("a", EDIT_A, review=True))
    assert unread(project, "review", stdin=b"approve\n") == (0, "")
    assert project.landed_tasks() == []


@pytest.mark.slow
def test_a_run_needs_no_standard_streams(project):
    project.set_tasks(task("a", EDIT_A))
    project.sh('supervise run "$OUT/tasks.yaml" <&- >&- 2>&-')
    assert project.landed_tasks() == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["text", "json"])
def test_a_run_that_was_left_in_the_background_outlasts_its_terminal(project, flags):
    project.set_tasks(task("a", signal("busy"), await_signal("go"), EDIT_A))
    ours, theirs = pty.openpty()
    run = subprocess.Popen(
        [SUPERVISE, "run", project.file, *flags],
        cwd=project.repo,
        env=project.env | {"TERM": "xterm"},
        start_new_session=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )
    os.close(theirs)
    project.wait_for("busy")
    os.close(ours)
    project.raise_flag("go")
    assert run.wait(60) == 0 and project.landed_tasks() == ["a"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_a_full_disk_loses_is_still_an_error(project):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [SUPERVISE, "schema", "tasks"], env=project.env, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode != 0 and b"No space left" in done.stderr
