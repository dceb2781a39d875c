"""The sandbox that the other tests stand on."""

import os
import subprocess
import sys

from tests.harness import PROJECT

# An audit hook cannot be removed, so it gets a process of its own.
MAKE_A_SANDBOX = """
import pathlib, sys
from tests.harness import Sandbox
changes = ("os.putenv", "os.unsetenv", "os.chdir")
sys.addaudithook(lambda event, details: print(event, details[0]) if event in changes else None)
Sandbox(pathlib.Path(sys.argv[1]))
"""


def make_a_sandbox(folder, **variables):
    command = [sys.executable, "-c", MAKE_A_SANDBOX, folder]
    return subprocess.check_output(command, cwd=PROJECT, env=os.environ | variables, text=True)


def test_making_a_sandbox_changes_nothing_that_threads_share(tmp_path):
    assert make_a_sandbox(tmp_path) == ""


def test_the_repository_has_none_of_the_developers_settings(tmp_path):
    (tmp_path / "settings").write_text("[init]\ndefaultBranch = theirs\n")
    make_a_sandbox(tmp_path, GIT_CONFIG_GLOBAL=str(tmp_path / "settings"), GIT_DIR=str(tmp_path / "theirs"))
    assert (tmp_path / "repo/.git/HEAD").read_text() == "ref: refs/heads/main\n"
    assert not (tmp_path / "theirs").exists()
