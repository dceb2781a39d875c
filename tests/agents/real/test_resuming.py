"""Each real program goes on in its own conversation, in the new workspace. Only the model is scripted."""

import contextlib
import json
import sqlite3
import threading

import pytest

from supervisor.run.attempts.resuming import NEW_CONVERSATION
from tests.agents.model.server import Fail, Say
from tests.agents.real.programs import ACP_PROGRAMS, MODELS, agent, at_home, attempts, shell, write
from tests.harness import wait_until

#: Only the model says this, so no prompt or file of the task holds it.
MEMORY = "the-password-is-swordfish"
GATE = 'test -e "$OUT/pass"'


def prepare(sandbox, name, **keys):
    task = {"id": "it", "owner": "api", "agent": "it", "prompt": "Go.", "timeout": "1m", **keys}
    files = {
        "ownership.yaml": "owners: {api: {paths: [api]}}",
        "tasks.yaml": json.dumps({"agents": {"it": agent(name)}, "tasks": [task]}),
        "api/index.txt": "api\n",
    }
    sandbox.commit(files)


def play(model, *replies):
    """The next requests get these replies in turn. Returns the list in which those requests will be."""
    asked, left = [], iter(replies)
    model.script = lambda request: asked.append(request) or next(left)
    return asked


def making(name, path, words):
    """Replies that make a file, with these words on the way."""
    if name == "aider":
        return [Say(f"{words}\n\n{path}\n```\n<<<<<<< SEARCH\n=======\nnew\n>>>>>>> REPLACE\n```\n\nDone.")]
    return [write(name, path), Say(f"Done.\n{words}")]


def holders(folder):
    """The files in which the conversation can be read."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [str(path.relative_to(folder)) for path in files if MEMORY.encode() in content(path)]


def content(file):
    """Of a database only the rows count, since what was deleted lingers in its pages."""
    if ".sqlite-" in file.name:
        return b""
    if file.suffix != ".sqlite":
        return file.read_bytes()
    with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return "".join(database.iterdump()).encode()


def is_written(home):
    return any(MEMORY in file.read_text() for file in home.glob(".c*/**/*.jsonl"))


@pytest.mark.parametrize("name", MODELS)
def test_the_second_attempt_has_the_history_and_works_in_its_own_folder(sandbox, model, name):
    prepare(sandbox, name, gates=[GATE])
    play(model, *making(name, "api/first.txt", MEMORY))
    # An overlay lies at the checkout's own path. So the old folder is still there, and is somebody else's.
    sandbox.supervise("run", "--isolation", "overlay", expect=1)
    assert holders(sandbox.folder / "home") == []

    (sandbox.outside / "pass").touch()
    asked = play(model, *making(name, "api/second.txt", "Again."))
    (task,) = sandbox.supervise("run", "--resume", "--isolation", "copy", "--json").json["tasks"]
    first, second = (attempt.conversation for attempt in attempts(sandbox, "it"))
    assert MEMORY in asked[0].body and second.resumed == 1
    assert first.root == str(sandbox.repo) != second.root
    assert f"repository is now {second.root}" in asked[0].body
    assert (task["state"], task["notes"]) == ("landed", [])
    assert sandbox.git("show", "HEAD:api/second.txt") == "new"
    assert sandbox.git("status", "--porcelain", "--ignored") == ""
    assert holders(sandbox.folder / "home") == holders(sandbox.repo / ".git/supervise/conversations") == []


@pytest.mark.parametrize("name", ACP_PROGRAMS)
def test_a_warm_worker_goes_back_to_the_tasks_session_after_another_task(sandbox, model, name):
    def script(request):
        if "Do BRAVO" in request.prompt:
            return making(name, "web/bravo.txt", "Bravo.")[len(request.results)]
        if MEMORY in request.body:
            return making(name, "api/second.txt", "Again.")[len(request.results) - 1]
        return making(name, "api/first.txt", MEMORY)[len(request.results)]

    model.script = script
    tasks = [
        {"id": "alpha", "owner": "api", "prompt": "Do ALPHA.", "retries": 1},
        {"id": "bravo", "owner": "web", "prompt": "Do BRAVO."},
    ]
    spec = {"jobs": 1, "defaults": {"agent": "it", "timeout": "1m"}, "tasks": tasks}
    ownership = {
        "owners": {"api": {"paths": ["api"]}, "web": {"paths": ["web"]}},
        "check": "test -e api/second.txt || ! test -e api/first.txt",
    }
    files = {
        "ownership.yaml": json.dumps(ownership),
        "tasks.yaml": json.dumps(spec | {"agents": {"it": {"acp": ACP_PROGRAMS[name]}}}),
        "opencode.json": json.dumps({"model": MODELS["opencode"]}),
    }
    sandbox.commit(files)
    alpha, _ = sandbox.supervise("run", "--json").json["tasks"]
    assert [n for n, request in enumerate(model.requests) if "BRAVO" in request.body] == [2, 3]
    assert MEMORY in model.requests[4].body and alpha["notes"] == []
    assert sandbox.git("show", "HEAD:api/second.txt") == "new"
    assert holders(sandbox.folder / "home") == []


def test_each_retry_has_all_the_history_and_none_of_the_users(sandbox, model):
    theirs = at_home(sandbox, ".claude/projects/mine/1234.jsonl", "mine")
    prepare(sandbox, "claude", gates=["test -e api/3.txt"], retries=2)
    asked = play(model, *(reply for n in "123" for reply in making("claude", f"api/{n}.txt", f"memory-{n}")))
    sandbox.supervise("run", "--isolation", "overlay")
    assert "memory-1" in asked[4].body and "memory-2" in asked[4].body
    assert "repository is now" not in asked[4].body
    assert list(theirs.parent.parent.rglob("*.jsonl")) == [theirs]


def test_a_fresh_retry_has_no_history(sandbox, model):
    prepare(sandbox, "claude", gates=["test -e api/2.txt"], retries=1, again="fresh")
    asked = play(model, *making("claude", "api/1.txt", MEMORY), *making("claude", "api/2.txt", ""))
    (task,) = sandbox.supervise("run", "--json").json["tasks"]
    assert MEMORY not in asked[2].body and task["notes"] == []
    assert [attempt.conversation for attempt in attempts(sandbox, "it")] == [None, None]


def test_a_history_that_the_api_refuses_gives_way_to_a_new_conversation(sandbox, model):
    prepare(sandbox, "codex", gates=["test -e api/2.txt"], retries=1)
    play(model, *making("codex", "api/1.txt", MEMORY), *making("codex", "api/2.txt", ""))
    willing = model.script
    model.script = lambda request: Fail(400, "Bad history") if MEMORY in request.body else willing(request)
    (task,) = sandbox.supervise("run", "--json").json["tasks"]
    (note,) = task["notes"]
    assert task["state"] == "landed" and note.startswith(NEW_CONVERSATION) and "Bad history" in note
    assert attempts(sandbox, "it")[1].conversation.resumed is None
    assert holders(sandbox.folder / "home") == []


@pytest.mark.parametrize(("name", "between"), [("claude", None), ("codex", "clean")])
def test_a_conversation_survives_a_killed_supervisor(sandbox, model, name, between):
    prepare(sandbox, name)
    over = threading.Event()
    command = f"echo {MEMORY[:4]}''{MEMORY[4:]}"  # so that only its result has the words to wait for
    replies = [lambda: shell(name, command), lambda: over.wait(60) and Say("Too late.")]
    model.script = lambda request: replies[len(request.results)]()
    process = sandbox.start("run", "--isolation", "copy")
    wait_until(lambda: len(model.requests) == 2 and is_written(sandbox.folder / "home"))
    process.kill()
    process.communicate()
    over.set()

    if between:
        sandbox.supervise(between)
        assert holders(sandbox.folder / "home") == []
    asked = play(model, *making(name, "api/second.txt", ""))
    sandbox.supervise("run", "--resume")
    assert MEMORY in "".join(asked[0].results)
    assert holders(sandbox.folder / "home") == []
