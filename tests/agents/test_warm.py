"""Warm workers through `supervise run`, with a scripted ACP agent. Loading the library makes runs dear."""

import itertools
import socket

import pytest

from supervisor.run.attempts.resuming import NEW_CONVERSATION
from tests.agents.model import anthropic
from tests.agents.model.server import ModelServer, Say
from tests.agents.warm import AGENTS, attempts, turn
from tests.run.project import Project, await_signal, task
from tests.run.project import signal as flag


@pytest.fixture
def model(sandbox):
    server = ModelServer(socket.create_server(("127.0.0.1", 0)), [anthropic])
    server.script = lambda request: Say("OK")
    sandbox.env["ANTHROPIC_BASE_URL"] = server.url
    yield server
    server.close()


# A zombie has no working directory. `kill -0` would count it until init gets round to it.
IS_ALIVE = "test -e /proc/$(cat $OUT/pid)/cwd && echo alive"
LOOK = f"note('{{}}', sh('ls .cache/litter pkg/b/stray; git branch; {IS_ALIVE}'))"
DAEMON = "env -i setsid sleep 600 >/dev/null 2>&1 & echo $! > $OUT/pid"


@pytest.mark.slow
def test_one_process_serves_tasks_apart_until_it_must_retire(sandbox, model):
    project = Project(sandbox, "auto")
    litter = f"write('.cache/litter'); write('pkg/b/stray'); sh('git branch mine; {DAEMON}')"
    late = "later(lambda: (wait_for('idle'), write('pkg/b/late'), note('written')))"
    steps = [
        turn("a-stray", litter, "ask_model(); ask_model()", LOOK.format("during")),
        turn("b-clean", LOOK.format("after"), "ask_model()", "edit('pkg/b/new'); edit('pkg/a/no')", late),
        task("c-pause", flag("idle"), await_signal("written")),
        turn("b-fresh", "edit('pkg/b/newer')"),
        turn(
            "a-crash", "write('pkg/a/half'); print('out of luck', file=sys.stderr, flush=True); os._exit(3)"
        ),
        turn("a-error", "raise LookupError('no such model')"),
        turn("a-garble", "print('{oops', flush=True); time.sleep(60)"),
        turn("a-spend", "ask_model(); time.sleep(60)", budget={"tokens": 100}),
        turn("a-hang", "time.sleep(60)", timeout="0.5s"),
    ]
    for before, step in itertools.pairwise(steps):
        step["after"] = [before["id"]]
    outcome = project.run(*steps, agents=AGENTS, expect=1)
    done = attempts(project)

    assert outcome.strays("a-stray") == ["pkg/b/stray"]
    assert project.changed() == ["pkg/b/new", "pkg/b/newer"]
    first, second = (outcome[name]["summary"] for name in ("a-stray", "b-clean"))
    assert second == first.replace("-1.", "-2. (permission denied: pkg/a/no)")
    for trace in (".cache/litter", "pkg/b/stray", "mine", "alive"):
        assert trace in project.noted("during") and trace not in project.noted("after")
    assert [done[name].traffic.tokens for name in ("a-stray", "b-clean")] == [220, 110]
    assert done["b-clean"].startup < done["a-stray"].startup
    log = (project.repo / ".git/supervise" / done["b-clean"].log).read_text()
    assert "[denied] pkg/a/no (owned by a)" in log and first not in log

    assert [name for name, attempt in done.items() if attempt.warm] == ["b-clean", "a-crash"]
    assert "wrote after its turn" in done["b-fresh"].notes[0]
    assert {name: outcome[name]["reason"] for name in list(done)[4:]} == {
        "a-crash": "exited with status 3: out of luck",
        "a-error": "reported an error: no such model",
        "a-garble": "sent a message that is not valid JSON",
        "a-spend": "the task spent its budget of 100 tokens",
        "a-hang": "timed out after 0.5s",
    }
    assert project.at(done["a-crash"].saved, "pkg/a/half") == "edit"
    assert project.survivors() == []


@pytest.mark.slow
def test_a_retry_goes_on_in_its_session_while_its_worker_lives(sandbox):
    project = Project(sandbox, "auto")

    def twice(name, first, second="pass"):
        """A task that notes the session of each try, and succeeds at the second."""
        steps = [
            f"tries = len(list(OUT.glob('{name}-*'))); note(f'{name}-{{tries}}', session)",
            f"if not tries: {first}",
            f"else: {second}; write('pkg/{name[0]}/{name}')",
        ]
        return turn(name, *steps, retries=1)

    stray = "write('README.md')"
    outcome = project.run(
        twice("a-kept", stray, "sh('git checkout README.md')"),
        twice("b-dropped", f"{stray}; dropped.add(session)", "sh('git checkout README.md')"),
        twice("c-crashed", "os._exit(3)"),
        agents=AGENTS,
        jobs=1,
    )
    assert project.changed() == ["pkg/a/a-kept", "pkg/b/b-dropped", "pkg/c/c-crashed"]
    kept = [name for name in outcome.states if project.noted(f"{name}-0") == project.noted(f"{name}-1")]
    assert kept == ["a-kept"] and outcome["a-kept"]["notes"] == []
    assert "could not be resumed (reported an error: no such session)" in outcome["b-dropped"]["notes"][0]
    assert outcome["c-crashed"]["notes"] == [
        f"{NEW_CONVERSATION}: the warm agent of attempt 1 is busy or gone"
    ]


@pytest.mark.slow
def test_of_two_idle_workers_a_retry_gets_its_own(sandbox):
    project = Project(sandbox, "auto")
    # The first result fails its check, but only once the other task's worker has fallen idle after its own.
    failing = f"{flag('checking')}; {await_signal('idle')}; false"
    project.configure(check=f"test -e pkg/a/mended || ! test -e pkg/a/first || {{ {failing}; }}")
    first = "wait_for('busy'); note('first', session); write('pkg/a/first')"
    again = "note('second', session); write('pkg/a/mended')"
    project.run(
        turn("a", f"if (OUT / 'first').exists(): {again}", f"else: {first}", retries=1),
        turn("b", "note('busy'); wait_for('checking')"),
        task("c", flag("idle"), after=["b"]),
        agents=AGENTS,
        expect=None,
    )
    assert project.noted("first") == project.noted("second")
