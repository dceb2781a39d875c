"""Warm workers when a run is stopped, killed, or has no workspaces to keep them in."""

import json
import signal

import pytest

from tests.agents.warm import AGENTS, attempts, turn
from tests.harness import wait_until
from tests.run.project import Project, await_signal, task
from tests.run.project import signal as flag


@pytest.mark.parametrize("namespaces", [True, False])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_run_and_its_work_is_saved(sandbox, number, namespaces):
    project = Project(sandbox, "auto")
    sandbox.env["SUPERVISE_NO_NAMESPACES"] = "0" if namespaces else "1"
    half = "write('pkg/c/half'); sh('setsid sleep 600 >/dev/null 2>&1 &'); note('busy'); wait_for('go')"
    process = project.launch(
        turn("a", "note('a'); wait_for('b'); edit('pkg/a/new')"),
        turn("b", "note('b'); wait_for('a'); edit('pkg/b/new')"),
        turn("c", half, needs=["a", "b"]),
        agents=AGENTS,
    )
    project.wait_for("busy")
    assert sum("scripted_acp.py" in " ".join(words) for words in project.survivors()) == 2
    process.send_signal(number)
    project.finish(process, expect=None)
    wait_until(lambda: not project.survivors())
    project.raise_flag("go")
    project.supervise("run", "--resume")
    assert project.changed() == ["pkg/a/new", "pkg/b/new", "pkg/c/half"]
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/supervise").split()
    assert project.at(next(ref for ref in saved if ref.endswith("/c/1")), "pkg/c/half") == "edit"


def test_in_the_shared_tree_each_task_starts_its_own_process(sandbox):
    project = Project(sandbox, "shared")
    tasks = turn("a", "edit('pkg/a/new')"), turn("b", "edit('pkg/b/new')", needs=["a"])
    outcome = project.run(*tasks, agents=AGENTS)
    assert project.changed() == ["pkg/a/new", "pkg/b/new"]
    assert not any(attempt.warm for attempt in attempts(project).values())
    assert "start anew for each task" in outcome.text and project.survivors() == []


def test_what_a_worker_wrote_before_it_died_idle_is_reset(sandbox):
    project = Project(sandbox, "copy")
    late = "later(lambda: (wait_for('idle'), write('pkg/a/late'), note('written'), os._exit(0)))"
    project.run(
        turn("a", late),
        task("c", flag("idle"), await_signal("written"), "sleep 0.3", after=["a"]),
        turn("b", "assert not os.path.exists('pkg/a/late')", "edit('pkg/b/new')", after=["c"]),
        agents=AGENTS,
    )
    assert project.changed() == ["pkg/b/new"]
    assert attempts(project)["b"].notes == [
        "it has a new warm agent in place of the last: it ended by itself"
    ]


def test_a_map_runs_on_one_worker(sandbox):
    project = Project(sandbox, "auto")
    prompt = "Copy it:\n> write('{output}', Path('{item}').read_text())"
    items = {"id": "copy", "map": "pkg/*/*.txt", "output": "out/{stem}.md", "agent": "it", "prompt": prompt}
    project.run(items, agents=AGENTS, jobs=1)
    assert [project.read(f"out/{name}.md") for name in "abc"] == ["a\n", "b\n", "c\n"]
    assert [attempt.warm for attempt in attempts(project).values()] == [False, True, True]


def test_doctor_tries_an_acp_agent(sandbox):
    agents = {**AGENTS, "mute": {"acp": ["sh", "-c", "echo no login >&2; exit 3"]}}
    sandbox.commit(
        {"tasks.yaml": json.dumps({"agents": agents, "tasks": [{"id": "a", "paths": ["a"], "run": "true"}]})}
    )
    assert "it answered in" in sandbox.supervise("doctor", "--agent", "it").out
    assert "status 3: no login" in sandbox.supervise("doctor", "--agent", "mute", expect=2).text
