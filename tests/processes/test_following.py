"""What macOS is left with: no subreaper, and no sight of a system program's environment."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from supervisor.processes.lineage import environment_of, is_running, send
from supervisor.processes.marks import family, record_path
from supervisor.processes.resident import Resident
from supervisor.processes.survivors import reap
from supervisor.processes.system import PORTABLE
from tests.harness import wait_until
from tests.processes.bench import Bench

#: A shell in a session of its own, as Claude Code starts them.
DETACH = f"{sys.executable} -S -c 'import os, sys; os.setsid(); os.execv(\"/bin/sh\", sys.argv[1:])' sh -c"
#: Nothing but its descent tells of this process. It notes its id in the file `pid`.
HIDE = "here=$PWD; (cd /; exec env -i sleep 600) & echo $! > $here/new; mv $here/new $here/pid"


def wait_for(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def portable(monkeypatch, tmp_path):
    monkeypatch.setenv(PORTABLE, "1")
    (tmp_path / "records").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "records"))


@pytest.fixture
def noted(tmp_path):
    """Gives the process whose id is in a file, and ends it afterwards if the product did not."""
    found = []

    def read(name="pid"):
        wait_until((tmp_path / name).exists)
        found.append(psutil.Process(int((tmp_path / name).read_text())))
        return found[-1]

    yield read
    send(found, signal.SIGKILL)


def recorded(folder):
    records = [path for path in (folder / "records").iterdir() if path.suffix != ".new"]
    return {row[0] for path in records for row in json.loads(path.read_text())["processes"]}


def orphan(folder, noted):
    """The process that ORPHANING leaves, once it has lost its parent."""
    hidden = noted()
    wait_until(lambda: hidden.pid in recorded(folder))
    parent = hidden.parent()
    (folder / "seen").touch()
    wait_until(lambda: not is_running(parent) and hidden.name() == "sleep")
    assert os.getsid(hidden.pid) == parent.pid
    return hidden


ORPHANING = f"{DETACH} '{HIDE}; {wait_for('seen')}'; {wait_for('go')}"


def test_the_switch_leaves_only_what_macos_has(bench, noted):
    assert PORTABLE in bench.launcher.namespace_obstacle()
    assert bench.launcher.protection([bench.folder]) is None
    bench.start(f"echo $$ > shell; {ORPHANING}")
    hidden, shell = orphan(bench.folder, noted), noted("shell")
    assert hidden.ppid() != shell.ppid()
    assert shell.environ() and not environment_of(shell)


@pytest.mark.parametrize("ending", ["exit", "stop", "close", "warden killed", "warden killed, close"])
def test_an_orphan_with_no_session_or_variable_of_ours_dies_with_its_command(bench, noted, ending):
    process = bench.start(f"echo $PPID > warden; {ORPHANING}")
    hidden = orphan(bench.folder, noted)
    if ending == "exit":
        (bench.folder / "go").touch()
    elif ending == "stop":
        process.stop()
    elif ending.startswith("warden killed"):
        noted("warden").kill()
    if ending.endswith("close"):
        bench.launcher.close()
    else:
        assert (process.wait(60).status == 0) == (ending == "exit")
    assert not is_running(hidden) and not bench.alive()
    assert not list((bench.folder / "records").iterdir())


@pytest.mark.parametrize("with_warden", [False, True])
def test_it_dies_with_the_supervisor_or_else_when_the_next_one_starts(tmp_path, noted, with_warden):
    program = f"""
import os, pathlib
from supervisor.processes.launcher import *
here = pathlib.Path({str(tmp_path)!r})
command = Command(["sh", "-c", {"echo $PPID > warden; " + ORPHANING!r}], here / "log")
Launcher(os.environ, str(here)).start(command, here).wait()
"""
    with subprocess.Popen([sys.executable, "-c", program]) as supervisor:
        try:
            hidden, warden = orphan(tmp_path, noted), noted("warden")
            if with_warden:
                supervisor.send_signal(signal.SIGSTOP)
                os.waitpid(supervisor.pid, os.WUNTRACED)
                warden.kill()
        finally:
            supervisor.kill()
    wait_until(lambda: not is_running(warden))
    if with_warden:
        assert is_running(hidden)
        assert reap(str(tmp_path)) >= 2
    assert not is_running(hidden) and not list((tmp_path / "records").iterdir())


def test_a_shell_that_was_seen_gives_away_a_child_that_was_not(bench, noted):
    script = f"echo $$ > new; mv new shell; {wait_for('seen')}; {HIDE}"
    process = bench.start(f"echo $PPID > warden; {DETACH} '{script}'; touch ended")
    shell, warden = noted("shell"), noted("warden")
    wait_until(lambda: shell.pid in recorded(bench.folder))
    warden.suspend()
    (bench.folder / "seen").touch()
    wait_until((bench.folder / "ended").exists)
    hidden = noted()
    warden.resume()
    assert process.wait(60).status == 0 and not is_running(hidden)


@pytest.mark.parametrize("private", [True, False])
def test_a_daemon_that_was_never_seen_is_known_by_its_private_workspace(tmp_path, noted, private):
    bench = Bench(tmp_path, private)
    daemon = f"{DETACH} 'sleep 600 & echo $! > pid'"
    process = bench.start(f"echo $PPID > new; mv new warden; {wait_for('unseen')}; {daemon}; touch ended")
    warden = noted("warden")
    warden.suspend()
    (tmp_path / "unseen").touch()
    wait_until((tmp_path / "ended").exists)
    hidden = noted()

    # The user's own, in the same folder: a shell, its orphan, and a daemon that shows its environment.
    users = {"cwd": tmp_path, "start_new_session": True, "env": {"PATH": os.defpath, "HOME": "/"}}
    shell = subprocess.Popen(["sh", "-c", "(sleep 600 & echo $! > new); mv new job; exec sleep 600"], **users)
    job = noted("job")
    subprocess.run(["sh", "-c", 'cp "$(command -v sleep)" .; ./sleep 600 & echo $! > editor'], **users)
    editor = noted("editor")
    wait_until(lambda: environment_of(psutil.Process(editor.pid)))  # anew, since psutil keeps `exe`
    warden.resume()
    with shell:
        try:
            assert process.wait(60).status == 0
            assert is_running(hidden) != private
            assert shell.poll() is None and is_running(job) and is_running(editor)
        finally:
            shell.kill()
            bench.launcher.close()


def test_an_old_record_kills_nothing_that_has_been_given_its_ids(tmp_path, noted):
    subprocess.run(["sh", "-c", "sleep 600 & echo $! > daemon"], cwd=tmp_path, start_new_session=True)
    daemon = noted("daemon")
    session = os.getsid(daemon.pid)
    rows = [[daemon.pid, hash(daemon) + 1, session, False], [session, 0, session, False]]
    record = record_path(family(str(tmp_path)) + "old/0/")
    record.write_text(json.dumps({"processes": rows, "folders": []}))
    record.with_name(record.name + ".new").write_text('{"proc')
    assert reap(str(tmp_path)) == 0
    assert is_running(daemon) and not list(record.parent.iterdir())


def test_a_resident_system_program_is_paused_and_its_orphans_are_killed(bench, noted):
    marks = []
    os.mkfifo(bench.folder / "task")
    script = f"echo $$ > program; read x < task; {DETACH} '{HIDE}; {wait_for('seen')}'; read x < task"
    bench.start(script, on_mark=marks.append)
    wait_until(lambda: (bench.folder / "program").exists() and (bench.folder / "program").read_text())
    program, resident = noted("program"), Resident(marks[0])
    (bench.folder / "task").write_text("\n")
    hidden = orphan(bench.folder, noted)
    assert resident.freeze()
    assert not is_running(hidden) and program.status() == psutil.STATUS_STOPPED


@pytest.mark.slow
def test_peak_memory_is_of_the_whole_tree(bench):
    hog = f"{sys.executable} -S -c 'import time; x = b\"x\" * 50_000_000; time.sleep(1.5)'"
    assert bench.run(f"{hog} & {hog}; wait").peak_rss_bytes > 100e6
