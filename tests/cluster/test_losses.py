"""Kills and cut links: no attempt runs twice, no process is left, and no task answers for a lost check."""

import signal as signals

import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task

#: Shell: the first to get here says where it is, and never ends. Those that follow fail if it is still alive.
HANG_ONCE = """
if mkdir "$OUT/first"; then
    setsid flock "$OUT/alive" sh -c 'echo $WORKER > "$OUT/where"; touch "$OUT/begun"; sleep 600' &
    sleep 600
fi
flock -w 0.5 "$OUT/alive" true
"""
COUNT = 'echo $SUPERVISE_ATTEMPT >> "$OUT/attempts"'
IMPATIENT = {"patience": "4s"}


def hung_worker(project):
    project.wait_for("begun")
    return project.noted("where").strip()


def lose(cluster, name, how):
    if how == "cut":
        cluster.link(name, "down")
    elif how == "freeze":
        cluster.workers[name].process.send_signal(signals.SIGSTOP)
    else:
        cluster.workers[name].kill()


@pytest.mark.parametrize("how", ["kill", "cut", "freeze"])
def test_a_lost_worker_fails_the_attempt_once_and_retries_decide(project, cluster, how):
    process = project.launch(task("a", COUNT, EDIT_A, HANG_ONCE, retries=1), cluster=IMPATIENT)
    lose(cluster, lost := hung_worker(project), how)
    outcome = project.outcome(process)
    assert project.noted("attempts") == "1\n2\n" and outcome["a"]["worker"] not in (lost, None)
    assert f"the worker {lost} was lost" in project.supervise("show", "a", "--attempt", "1").out
    assert project.read("pkg/a/a.txt") == "a\nedit\n" and not cluster.commands()
    cluster.workers[lost].kill()  # after a cut, TCP would keep the next test waiting


def test_without_retries_it_is_not_run_again_and_its_work_comes_back_later(project, cluster):
    process = project.launch(task("a", COUNT, EDIT_A, HANG_ONCE), cluster=IMPATIENT)
    lose(cluster, lost := hung_worker(project), "kill")
    outcome = project.outcome(process, expect=1)
    assert (outcome["a"]["state"], outcome["a"]["reason"]) == ("failed", f"the worker {lost} was lost")
    assert project.noted("attempts") == "1\n"
    wait_until(lambda: not cluster.commands(), 10)

    cluster.start()
    said = project.supervise("doctor", "--workers", cluster.address).out
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/supervise/*/tasks/a/*")
    assert saved.endswith("/1-lost") and saved in said and project.at(saved, "pkg/a/a.txt") == "a\nedit"


@pytest.mark.parametrize("how", ["kill", "cut"])
def test_a_lost_check_is_run_again_and_blames_nobody(project, cluster, how):
    project.configure(check=HANG_ONCE)
    process = project.launch(task("a", COUNT, EDIT_A), cluster=IMPATIENT)
    lose(cluster, lost := hung_worker(project), how)
    outcome = project.outcome(process)
    assert project.landed_tasks() == ["a"] and project.noted("attempts") == "1\n"
    assert outcome.json["checks"] == 1 and "flaky" not in outcome.text and not cluster.commands()
    cluster.workers[lost].kill()


def test_a_worker_that_is_lost_during_setup_costs_the_attempt_too(project, cluster):
    project.configure(setup=HANG_ONCE)
    process = project.launch(task("a", EDIT_A), cluster=IMPATIENT)
    lose(cluster, lost := hung_worker(project), "kill")
    failed = project.outcome(process, expect=1)["a"]
    assert (failed["reason"], failed["worker"]) == (f"the worker {lost} was lost", lost)


def test_a_link_that_is_back_in_time_costs_nothing(project, cluster):
    steps = (
        COUNT,
        'echo $WORKER > "$OUT/where"',
        signal("begun"),
        await_signal("cut"),
        EDIT_A,
        "sleep 1",
        signal("done"),
    )
    process = project.launch(task("a", *steps))
    cluster.link(name := hung_worker(project), "down")
    project.raise_flag("cut")
    project.wait_for("done")
    cluster.link(name, "up")
    assert project.outcome(process).states == {"a": "landed"} and project.noted("attempts") == "1\n"


@pytest.mark.parametrize("number", [signals.SIGINT, signals.SIGKILL])
def test_no_process_outlives_the_supervisor(project, cluster, number):
    process = project.launch(task("a", EDIT_A, HANG_ONCE), cluster=IMPATIENT)
    hung_worker(project)
    process.send_signal(number)
    process.communicate()
    if number == signals.SIGKILL:
        wait_until(lambda: not cluster.commands(), 15)
    assert not cluster.commands()
    assert project.run(flags=["--resume"]).states == {"a": "landed"}
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/supervise/*/tasks/a/1*")
    assert project.at(saved, "pkg/a/a.txt") == "a\nedit"


def test_a_run_that_is_taken_up_at_once_ends_what_the_dead_one_left(project):
    process = project.launch(task("a", EDIT_A, HANG_ONCE), cluster={"patience": "5m"})
    hung_worker(project)
    process.kill()
    process.communicate()
    assert project.run(flags=["--resume"]).states == {"a": "landed"}


def test_a_dead_scheduler_stops_the_run_and_loses_nothing(plain_project, plain_cluster):
    project, cluster = plain_project, plain_cluster
    worker = cluster.add("one", host="127.0.0.1")
    cluster.start()
    process = project.launch(
        task("a", EDIT_A, HANG_ONCE, retries=1), task("b", EDIT_B), cluster={"patience": "2s"}
    )
    hung_worker(project)
    cluster.scheduler.kill()
    outcome = project.outcome(process, expect=2)
    assert "has had no worker for" in outcome.text and not cluster.commands()
    worker.kill()
    assert project.run(flags=["--resume", "--workers", ""]).states == {"a": "landed", "b": "landed"}


def test_a_worker_that_joins_later_gets_work(project, cluster):
    waiting = [task(name, signal(name), await_signal("c"), f"echo edit > pkg/{name}/new") for name in "ab"]
    process = project.launch(*waiting, task("c", signal("c"), "echo edit > pkg/c/new"))
    for name in "ab":
        project.wait_for(name)
    assert "no worker has a slot free" in project.supervise("status").out
    cluster.add("late").start()
    assert project.outcome(process)["c"]["worker"] == "late"
