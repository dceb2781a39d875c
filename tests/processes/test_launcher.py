import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
import pytest

from supervisor.errors import Interrupted, SuperviseError
from supervisor.processes import open_files, output
from supervisor.processes.confinement import Bind, Confinement, ConfinementFailed
from supervisor.processes.kernel import landlock_version
from supervisor.processes.launcher import Launcher
from supervisor.processes.marks import VARIABLE, family
from supervisor.processes.protocol import Command, shell
from supervisor.processes.survivors import reap
from tests.harness import IS_PORTABLE, PORTABLE, wait_until
from tests.processes.bench import Bench


def start_daemon(folder):
    """Shell. The daemon is a copy of `sleep`, since macOS hides a system program's environment."""
    program = shutil.copy(shutil.which("sleep"), folder)
    daemon = f"import os; os.setsid(); print(flush=True); os.execl({program!r}, 'sleep', '600')"
    return f'({sys.executable} -S -c "{daemon}" &) | head -n 1'


def test_status_streams_and_environment(each):
    (each.folder / "input").write_text("in\n")
    script = 'cat; echo "$PWD $X" >&2; echo; exit 3'
    process = each.start(script, env={"X": "x"}, stdin=each.folder / "input")
    assert process.wait().status == 3
    assert each.log.read_text() == f"in\n{each.folder} x\n\n"
    assert process.last_output[1] == f"{each.folder} x"
    assert each.run("cat; kill -9 $$").status == -9


def test_a_daemon_dies_with_its_command(each):
    assert each.run(start_daemon(each.folder)).status == 0
    assert not each.alive()


def test_stop_terminates_first(each):
    process = each.start("trap 'echo bye; exit 7' TERM; sleep 600 & echo ready; wait")
    each.until_ready(process)
    process.stop()
    assert process.wait(60).status == 7
    assert process.last_output[1] == "bye"


def test_what_ignores_termination_is_killed(bench):
    assert bench.run("trap '' TERM; sleep 600 &").status == 0
    assert not bench.alive()


def test_close_kills_a_tree_that_nobody_waits_for(each):
    each.until_ready(each.start("trap '' TERM; echo ready; exec sleep 600"))
    each.launcher.close()
    assert not each.alive()


@pytest.mark.parametrize("confined", [True, False])
def test_killing_the_supervisor_leaves_no_orphan(bench, confined):
    if confined:
        bench.need_namespaces()
    program = f"""
import os, pathlib
from supervisor.processes.launcher import *
here = pathlib.Path({str(bench.folder)!r})
command = Command(["sh", "-c", {start_daemon(bench.folder) + "; echo ready; sleep 600"!r}], here / "log")
Launcher(os.environ, str(here)).start(command, here, Confinement(protect=[here] * {confined})).wait()
"""
    with subprocess.Popen([sys.executable, "-c", program]) as supervisor:
        wait_until(lambda: bench.log.exists() and "ready" in bench.log.read_text())
        assert len(bench.alive()) >= 2
        supervisor.kill()
    wait_until(lambda: not bench.alive())


def test_a_killed_warden_is_no_success_and_leaves_nothing(bench):
    assert bench.run("kill -9 $PPID; exec sleep 600").status == -9
    assert not bench.alive()


def test_a_command_in_a_namespace_cannot_end_its_warden(bench):
    bench.need_namespaces()
    bench.confinement = Confinement(protect=[bench.folder])
    assert bench.run("kill $PPID; kill -9 $PPID; sleep 0.1; exit 5").status == 5


def test_reap_takes_only_its_own_marker(tmp_path):
    program = shutil.copy(shutil.which("sleep"), tmp_path)  # macOS hides a system program's environment
    ours, theirs = (
        subprocess.Popen([program, "600"], env={**os.environ, VARIABLE: family(str(tmp_path / name))})
        for name in "ab"
    )
    with ours, theirs:
        assert reap(str(tmp_path / "a")) == 1
        assert (ours.wait(), theirs.poll()) == (-signal.SIGKILL, None)
        theirs.kill()


def fork_server(bench):
    return psutil.Process(bench.launcher._server._process.pid)


def test_the_control_socket_stays_open_until_the_fork_server_has_it(bench, monkeypatch):
    bench.run("true")
    server, sent, send = fork_server(bench), [], socket.send_fds

    def spy(requests, data, descriptors):
        send(requests, data, descriptors)
        sent.append((descriptors[0], os.fstat(descriptors[0]).st_ino))

    monkeypatch.setattr(socket, "send_fds", spy)
    server.suspend()
    with ThreadPoolExecutor(1) as pool:
        try:
            starting = pool.submit(bench.start, "exit 4")
            wait_until(lambda: sent)
            assert not wait([starting], 0.2).done
            assert os.fstat(sent[0][0]).st_ino == sent[0][1]
        finally:
            server.kill()  # with the request unread
        assert starting.result().wait(60).status == 4


def test_a_killed_fork_server_is_replaced_and_its_commands_go_on(bench):
    process = bench.start("echo ready; until [ -e go ]; do sleep 0.02; done; exit 6")
    bench.until_ready(process)
    fork_server(bench).kill()
    assert bench.run("touch go").status == 0
    assert process.wait(60).status == 6


def test_a_fork_server_that_cannot_start_is_an_error(bench, monkeypatch):
    monkeypatch.setattr("supervisor.processes.fork_server.WARDEN", bench.folder / "a/b/missing.py")
    with pytest.raises(SuperviseError, match="cannot start a process"):
        bench.start("true")


def test_an_order_may_be_larger_than_the_sockets_buffer(bench):
    bench.run('echo "${#V7}"', env={f"V{number}": "x" * 50_000 for number in range(8)})
    assert bench.log.read_text() == "50000\n"


def test_we_get_more_open_files_and_commands_get_the_users_limit(bench):
    program = """
import os, pathlib, resource
from supervisor.processes.launcher import *
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1000))
Launcher(os.environ)
launcher, files = Launcher(os.environ), [open(os.devnull) for _ in range(900)]
launcher.start(Command(["sh", "-c", "ulimit -Sn; ulimit -Hn"], pathlib.Path("log")), pathlib.Path("/")).wait()
"""
    subprocess.run([sys.executable, "-c", program], cwd=bench.folder, check=True)
    assert bench.log.read_text().split() == ["64", "1000"]


def test_a_system_that_refuses_a_high_limit_is_asked_for_less(monkeypatch):
    granted = []

    def like_macos(_, limits):
        if limits[0] > 10_240:
            raise ValueError("current limit exceeds maximum limit")
        granted.append(limits)

    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, resource.RLIM_INFINITY))
    monkeypatch.setattr(resource, "setrlimit", like_macos)
    assert open_files.raise_limit.__wrapped__() == 256
    assert granted == [(10_240, resource.RLIM_INFINITY)]


def test_a_missing_program_is_127(bench):
    assert bench.launcher.start(Command(["no-such-program"], bench.log), bench.folder).wait().status == 127
    assert "cannot start no-such-program" in bench.log.read_text()


def test_children_have_default_signals_no_terminal_and_no_stray_descriptors(bench):
    bench.run("yes | head -n 1; ls /dev/fd/")
    assert bench.log.read_text().split() == ["y", "0", "1", "2", "3"]
    process = bench.start("echo ready; exec sleep 600")
    bench.until_ready(process)
    assert os.getsid(bench.alive()[0].pid) != os.getsid(0)


def test_lines_are_of_standard_output_alone(bench):
    lines = []
    bench.run(r"printf 'a\r\n\377\n'; echo noise >&2; printf last", on_line=lines.append)
    assert lines == ["a", "\ufffd", "last"]


def test_a_flood_keeps_its_start_and_end_in_flat_memory(bench):
    sizes = []
    bench.log.write_text("earlier\n")
    tracemalloc.start()
    bench.run(
        "echo first; head -c 200000000 /dev/zero; echo; echo last", on_line=lambda x: sizes.append(len(x))
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log = bench.log.read_bytes()
    assert log.startswith(b"earlier\nfirst\n") and log.endswith(b"\nlast\n")
    assert (
        f"[{200_000_012 - output.HEAD_BYTES - output.TAIL_BYTES:,} bytes of output left out]".encode() in log
    )
    assert len(log) < output.HEAD_BYTES + output.TAIL_BYTES + 100
    assert sizes == [5, output.LINE_BYTES, 4]
    assert peak < 50e6


def test_peak_memory_is_of_the_whole_tree(bench):
    hog = f"{sys.executable} -S -c 'import time; x = b\"x\" * 50_000_000; time.sleep(1.5)'"
    assert bench.run(f"{hog} & {hog}; wait").peak_rss_bytes > 100e6


def test_interrupt_stops_commands_but_not_the_runner(bench):
    process = bench.start("exec sleep 600")
    bench.launcher.interrupt()
    assert process.wait(60).status == -signal.SIGTERM
    with pytest.raises(Interrupted):
        bench.start("true")
    run = bench.launcher.runner(None)
    data = b"x" * 1_000_000
    assert run(shell("cat; echo e >&2"), bench.folder, os.environ, data, None) == (0, data, b"e\n")
    with pytest.raises(TimeoutError):
        run(["sleep", "600"], bench.folder, os.environ, b"", 0.05)
    assert not bench.alive()


def test_many_threads(each):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: each.run(f"exit {n}").status, range(16))) == list(range(16))


def test_a_failed_mount_never_runs_the_command(bench):
    bench.need_namespaces()
    bench.confinement = Confinement([Bind(bench.folder / "missing", bench.folder)])
    with pytest.raises(ConfinementFailed, match="missing"):
        bench.run("touch ran")
    assert not (bench.folder / "ran").exists()


@pytest.mark.parametrize("method", ["mount", "landlock"])
def test_protected_directories_cannot_be_written(method):
    if method == "landlock" and landlock_version() < 2:
        pytest.skip(f"{PORTABLE} is set" if IS_PORTABLE else "this kernel has no Landlock")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:  # Landlock cannot protect what is in /tmp
        bench = Bench(Path(name), SUPERVISE_NO_NAMESPACES=str(int(method == "landlock")))
        if method == "mount":
            bench.need_namespaces()
        assert bench.run("mkdir kept free; echo old > kept/file").status == 0
        bench.confinement = Confinement(protect=[bench.folder / "kept"])
        assert bench.launcher.protection(bench.confinement.protect) == method
        for script in ("echo new > kept/file", "rm kept/file", "touch kept/new"):
            assert bench.run(script).status != 0
        assert bench.run("mkdir free/d; cp kept/file free; mv free/file free/d; echo >/dev/null").status == 0
        bench.launcher.close()
        assert (bench.folder / "kept/file").read_text() == "old\n"


def test_landlock_is_not_claimed_below_home(tmp_path):
    launcher = Launcher({"HOME": "/usr", "SUPERVISE_NO_NAMESPACES": "1"})
    assert launcher.protection([Path("/usr/share")]) is None
