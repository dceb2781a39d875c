"""A test that CI could run must not be skipped there."""

import os
import subprocess
import sys

import pytest

from tests.harness import PORTABLE, PROJECT

TESTS = f"""
import pytest

@pytest.fixture
def overlay():
    pytest.skip("namespaces are not allowed")

def test_in_a_fixture(overlay): pass
def test_in_the_body(): pytest.skip("a trial overlay failed")
def test_switched_off(): pytest.skip("{PORTABLE} is set")
def test_as_a_user(): pytest.skip("only root can do this")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "summary"),
    [
        ({}, "4 skipped in"),
        ({"CI": "true"}, "2 failed, 1 skipped, 1 error in"),
        ({"CI": "true", PORTABLE: "1"}, "1 failed, 2 skipped, 1 error in"),
    ],
)
def test_skips_fail_in_ci(tmp_path, variables, summary):
    (tmp_path / "test_it.py").write_text(TESTS)
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(PROJECT), **variables}
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", "-W", "ignore::DeprecationWarning"]
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
    assert done.returncode == bool(variables)
