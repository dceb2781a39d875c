import re
import signal
import subprocess
import tomllib
from contextlib import closing

from tests.cli.terminal import Terminal
from tests.harness import PROJECT, SUPERVISE


def test_git_supervise_tells_the_version(sandbox):
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    assert sandbox.git("supervise", "--version") == f"supervise {version}"


def test_unknown_names_get_a_hint(sandbox):
    assert "tasks" in sandbox.supervise("schema", "task", expect=2).err
    assert "bash" in sandbox.supervise("completion", "powershell", expect=2).err


def test_no_color_reaches_the_live_table(sandbox):
    sandbox.commit({"a/file": "", "ownership.yaml": "owners: {a: {paths: a}}"})
    child = 'until [ -e "$OUT/seen$NO_COLOR" ]; do sleep 0.05; done; echo > stray'
    sandbox.write({"tasks.yaml": f"tasks: [{{id: t, owner: a, run: '{child}'}}]"})
    for setting in ("", "1"):
        argv = ["sh", "-c", "supervise run --fresh; echo THE END"]
        with closing(Terminal(argv, sandbox, NO_COLOR=setting)) as terminal:
            terminal.wait_for("running")
            (sandbox.outside / f"seen{setting}").touch()
            terminal.wait_for("THE END")
        assert "rejected" in terminal.screen and "\x1b[2K" in terminal.screen  # the table was redrawn
        assert bool(re.search(r"\x1b\[[0-9;]*m", terminal.screen)) == (not setting)


def test_a_parent_that_ignores_sigchld_does_not_hide_gits_failures(sandbox):
    done = subprocess.run(
        [SUPERVISE, "status"],
        cwd=sandbox.outside,
        env=sandbox.env,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )
    assert b"is not inside a git repository" in done.stderr


def test_no_regular_expression_has_a_possessive_group():
    """On Python 3.11.2, which Debian 12 has, `(?:…)*+` loses its place. `(?>(?:…)*)` means the same."""
    files = [*PROJECT.glob("boundary/**/*.py"), *PROJECT.glob("supervisor/**/*.py")]
    assert files and not [file for file in files if re.search(r"(?<!\\)\)[*+?]\+", file.read_text())]
