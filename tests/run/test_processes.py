"""Children that read, wait, flood, serve and linger; and supervisors that meet."""

import os
import signal as signals
import socket
import sys

import psutil
import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task

SERVE = (
    "import os, socket, time; port = os.environ['SUPERVISE_PORT'];"
    "server = socket.create_server(('127.0.0.1', int(port)));"
    "name = os.path.join(os.environ['OUT'], os.environ['SUPERVISE_TASK']);"
    "open(name + '.new', 'w').write(port); os.rename(name + '.new', name); os.setsid(); time.sleep(100)"
)


@pytest.mark.slow
def test_reading_stdin_finishes_and_waiting_for_an_answer_stalls_then_times_out(project):
    asking = ("printf 'Proceed? [y/N] '", "read answer < /dev/tty || sleep 60")
    outcome = project.run(
        task("a", "cat", EDIT_A),
        task("b", command=["sh", "-c", f"cat > /dev/null; cat; {EDIT_B}"], prompt="x" * 200_000),
        task("c", "exec 2> /dev/null", *asking, timeout="2s"),
        expect=1,
    )
    assert outcome.states == {"a": "landed", "b": "landed", "c": "failed"}
    assert "stalled for" in outcome.text and "last output: Proceed? [y/N]" in outcome.text
    assert outcome["c"]["reason"] == "timed out after 2s"


@pytest.mark.slow
def test_a_flood_of_output_is_capped_and_escapes_stay_text(project):
    flood = ("echo first", "head -c 1000000000 /dev/zero", r"printf '\n\033[2J\033]0;title\007last\n'")
    run = project.launch(task("a", *flood, signal("flooded"), await_signal("measured"), "exit 1"))
    project.wait_for("flooded")
    assert psutil.Process(run.pid).memory_info().rss < 200e6
    project.raise_flag("measured")
    outcome = project.outcome(run, expect=1)
    (log,) = (project.repo / ".git/supervise/logs").rglob("a.*.log")
    assert log.stat().st_size < 10e6
    assert log.read_bytes().startswith(b"first") and log.read_bytes().endswith(b"last\n")
    for text in (outcome.text, project.supervise("show", "a").text):
        assert "last" in text and "\x1b" not in text and "\x07" not in text


def test_servers_get_their_own_ports_and_are_gone_afterwards(project):
    steps = (f'{sys.executable} -c "{SERVE}" &', await_signal("a"), await_signal("b"))
    project.run(task("a", *steps), task("b", *steps))
    ports = {int(project.noted(name)) for name in "ab"}
    assert len(ports) == 2
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
    assert project.survivors() == []


@pytest.mark.parametrize("number", [signals.SIGINT, signals.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_run_saves_its_work_and_resumes(project, number):
    project.configure(check="true")
    linger = f'[ -e "$OUT/again" ] || {{ (setsid sleep 100 &); {signal("busy")}; sleep 100; }}'
    run = project.launch(task("a", EDIT_A), task("b", EDIT_B, linger, needs="a"), task("b2", EDIT_B))
    project.wait_for("busy")
    os.killpg(run.pid, number)
    project.finish(run, expect=130 if number == signals.SIGINT else -9)
    wait_until(lambda: not project.survivors())
    assert project.changed() == []
    report = project.supervise("report", "--json").json
    assert [t["state"] for t in report["tasks"]] == ["landed", "cancelled", "landed"]

    assert "--resume" in project.run(expect=2).text
    saved = project.supervise("report", "--json").json["tasks"][1]["saved"]
    assert project.changed(saved, since=f"{saved}^") == ["pkg/b/b.txt"]
    project.raise_flag("again")
    resumed = project.supervise("run", "--resume", "--json").json
    assert (resumed["run"], resumed["isolation"]) == (report["run"], project.isolation)
    assert sorted(project.landed_tasks()) == ["a", "b", "b2"]
    assert project.read("pkg/b/b.txt") == "b\nedit\nedit\n"
    assert project.git("branch", "--list", "supervise/*") == ""


def test_ctrl_c_during_the_check_keeps_the_childs_work_for_resume(any_project):
    any_project.configure(check=f'[ -e "$OUT/checking" ] || {{ {signal("checking")}; sleep 100; }}')
    run = any_project.launch(task("a", EDIT_A, 'echo ran >> "$OUT/runs"'))
    any_project.wait_for("checking")
    run.send_signal(signals.SIGTERM)
    assert any_project.outcome(run, expect=130).states == {"a": "cancelled"}
    assert any_project.run(flags=["--resume"]).states == {"a": "landed"}
    assert any_project.noted("runs") == "ran\n"


@pytest.mark.slow
def test_exiting_0_when_told_to_stop_is_no_success(any_project):
    def polite(flag):
        return f'[ -e "$OUT/{flag}" ] || {{ trap "exit 0" TERM; {signal(flag)}; sleep 100 & wait; }}'

    any_project.configure(check=f"{polite('checking')}; false")
    any_project.set_tasks(task("a", EDIT_A, polite("working"), "touch pkg/a/second-half"))
    for flag in ("working", "checking"):
        run = any_project.launch(flags=["--resume"])
        any_project.wait_for(flag)
        run.send_signal(signals.SIGINT)
        outcome = any_project.outcome(run, expect=130)
        assert outcome.states == {"a": "cancelled"}
    assert "pkg/a/second-half" in any_project.changed(outcome["a"]["saved"])


def test_fresh_starts_over_and_keeps_what_had_landed(any_project):
    run = any_project.launch(task("a", EDIT_A), task("b", signal("busy"), "sleep 100", needs="a"))
    any_project.wait_for("busy")
    run.kill()
    any_project.finish(run, expect=-9)
    old = any_project.supervise("report", "--json").json["run"]
    assert any_project.run(task("b", EDIT_B), flags=["--fresh"]).json["run"] != old
    assert any_project.changed() == ["pkg/b/b.txt"]
    assert any_project.changed(f"supervise/{old}") == ["pkg/a/a.txt"]


def test_a_second_run_is_refused_from_outside_and_from_within(project):
    nested = f'supervise run {project.file} 2> "$OUT/nested" || echo "exit $?" >> "$OUT/nested"'
    first = project.launch(task("a", nested, signal("busy"), await_signal("go"), EDIT_A))
    project.wait_for("busy")
    refusal = project.run(expect=2).text
    project.raise_flag("go")
    assert project.outcome(first).json["run"] in refusal
    assert "already at work" in project.noted("nested") and "exit 2" in project.noted("nested")


@pytest.mark.slow
def test_disk_use_follows_the_children_that_are_running(project):
    big = ("mkdir .cache", "head -c 10000000 /dev/zero > .cache/big")
    items = [task(f"t{number}", *big, paths=f"t{number}") for number in range(16)]
    last = task("a", *big, signal("busy"), await_signal("counted"), needs=[item["id"] for item in items])
    run = project.launch(*items, last)
    project.wait_for("busy")
    on_disk = sum("big" in files for _, _, files in os.walk(project.folder / "home"))
    project.raise_flag("counted")
    project.outcome(run)
    assert 1 <= on_disk <= 4
