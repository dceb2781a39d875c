"""The product as a user installs it, with the newest dependencies that it allows."""

import os
import re
import signal
import subprocess
import sys
import urllib.request

import pytest

from tests.harness import FIXTURES, PROJECT, SUPERVISE, wait_until
from tests.release.pythons import python

SUPERVISORD = """\
[supervisord]
nodaemon = true
[program:touch]
command = touch started
startsecs = 0
"""


@pytest.mark.parametrize(
    ("version", "origin", "supervisord"),
    [
        ("3.11", "wheel", "after"),
        ("3.13", "wheel", "before"),
        ("3.11", "git", "before"),
        ("3.13", "git", "after"),
    ],
)
def test_it_works_outside_the_checkout(sandbox, release, version, origin, supervisord):
    venv = sandbox.outside / "an environment"
    subprocess.run([python(version), "-I", "-m", "venv", "--without-pip", venv], check=True)
    path = [folder for folder in sandbox.env["PATH"].split(os.pathsep) if folder != str(SUPERVISE.parent)]
    sandbox.env["PATH"] = os.pathsep.join([str(venv / "bin"), *path])

    def pip(*arguments):  # not sealed: it needs the developer's registry, certificates and cache
        argv = [sys.executable, "-I", "-m", "uv", "pip", *arguments, "-q", "--python", venv / "bin/python"]
        subprocess.run(argv, cwd=sandbox.outside, env=os.environ | {"UV_SYSTEM_CERTS": "1"}, check=True)

    if supervisord == "before":
        pip("install", "supervisor")
    pip("install", release.wheel if origin == "wheel" else f"git+{release.source.as_uri()}")
    assert sandbox.git("supervise", "--version") == f"supervise {release.wheel.name.split('-')[1]}"
    assert (
        sandbox.git("supervise", "schema", "tasks") + "\n"
        == (release.source / "schemas/tasks.json").read_text()
    )
    sandbox.sh(
        f"command -v supervise | grep -q 'an environment'; python -V | grep -qF {version}.; supervise -h"
    )
    plays_the_demo(sandbox)
    if supervisord == "after":
        pip("install", "supervisor")
    supervisord_starts_a_program(sandbox)
    runs_and_serves_the_dashboard(sandbox)
    pip("uninstall", "supervisor")  # takes the shared __init__.py with it
    sandbox.sh("supervise status")


def plays_the_demo(sandbox):
    """The script fails unless plan, run and audit each end as they should."""
    subprocess.run(["sh", FIXTURES / "demo/play.sh"], cwd=sandbox.outside, env=sandbox.env, check=True)


def supervisord_starts_a_program(sandbox):
    (sandbox.outside / "supervisord.conf").write_text(SUPERVISORD)
    with subprocess.Popen(
        ["supervisord", "-c", "supervisord.conf"], cwd=sandbox.outside, env=sandbox.env
    ) as it:
        try:
            wait_until(lambda: (sandbox.outside / "started").exists() or it.poll() is not None)
        finally:
            it.terminate()
    assert (sandbox.outside / "started").exists()


def runs_and_serves_the_dashboard(sandbox):
    sandbox.commit({"a/file": "", "ownership.yaml": "owners: {a: {paths: a}}\ncheck: test -s a/file"})
    sandbox.write({"tasks.yaml": "tasks: [{id: greeting, owner: a, run: echo hello > a/file}]"})
    sandbox.sh("supervise run")
    assert sandbox.git("show", "HEAD:a/file") == "hello"

    said = sandbox.outside / "ui.log"
    with said.open("w") as log:
        ui = subprocess.Popen(["supervise", "ui"], cwd=sandbox.repo, env=sandbox.env, stdout=log, stderr=log)
    try:
        wait_until(lambda: "http://" in said.read_text() or ui.poll() is not None)
        assert ui.poll() is None, said.read_text()
        reads_the_page(re.search(r"http://127\.0\.0\.1:\S+/\S+/", said.read_text())[0])
    finally:
        ui.send_signal(signal.SIGTERM)
        ui.wait(timeout=60)


def reads_the_page(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(name):
        with opener.open(url + name, timeout=60) as response:
            return response.read()

    static = PROJECT / "supervisor/dashboard/static"
    assert b"main.js" in get("")
    assert all(get(path.name) for path in static.iterdir())
    assert b"greeting" in get("api/state")
