"""Real ACP programs as warm workers. Only the model is scripted."""

import json
import re

import psutil
import pytest

from supervisor.journal.store import Journal
from tests.agents.model.server import Say
from tests.agents.real.programs import ACP_PROGRAMS, shell, steps, write

DAEMON = "setsid sh -c 'echo $$ > $OUT/pid; exec sleep 600' >/dev/null 2>&1 </dev/null &"
LITTER = f"mkdir cache; echo x > cache/litter; git branch mine; {DAEMON}"
LOOK = "ls cache/litter; git branch; read pid < $OUT/pid; kill -0 $pid && printf 'ali%s' ve; echo seen"


@pytest.mark.parametrize("name", ACP_PROGRAMS)
def test_nothing_of_one_task_reaches_the_next(sandbox, model, name):
    replies = {
        "ALPHA": [
            write(name, "api/alpha"),
            write(name, "web/stray"),
            shell(name, f"{LITTER} sleep 0.2; {LOOK}"),
        ],
        "BRAVO": [shell(name, LOOK), write(name, "web/bravo")],
        "CHARLIE": [],
    }

    def script(request):
        (word,) = set(re.findall("|".join(replies), request.prompt))
        return [*replies[word], Say(f"Did {word}.")][len(request.results)]

    model.script = script
    tasks = [
        {"id": word.lower(), "owner": owner, "prompt": f"Do {word}."}
        for word, owner in zip(replies, ("api", "web", "api"), strict=True)
    ]
    spec = {
        "jobs": 1,
        "defaults": {"agent": "it", "timeout": "3m"},
        "agents": {"it": {"acp": ACP_PROGRAMS[name]}},
    }
    sandbox.commit(
        {
            "ownership.yaml": "owners: {api: {paths: [api]}, web: {paths: [web]}}",
            "tasks.yaml": json.dumps({**spec, "tasks": tasks}),
            ".gitignore": "cache/\n",
            "api/a": "a",
            "web/w": "w",
            "opencode.json": '{"model": "anthropic/claude-sonnet-4-5"}\n',
            ".opencode/command/hello.md": "Hello.\n",
        }
    )
    report = sandbox.supervise("run", "--json").json["tasks"]
    assert [task["state"] for task in report] == ["landed", "landed", "unchanged"]
    assert report[0]["summary"] == "Did ALPHA. (permission denied: web/stray)"
    assert sandbox.git("diff", "--name-only", "HEAD~2").split() == ["api/alpha", "web/bravo"]
    *edits, command = ((step.title, step.failed) for step in steps(sandbox, "alpha") if step.title)
    assert edits == [
        ("Edit api/alpha", False),
        ("Edit web/stray", True),
        ("Denied: web/stray (owned by web)", True),
    ]
    assert command[0].startswith("Run mkdir cache;")

    journal = Journal(sandbox.repo / ".git/supervise")
    attempts = [task.attempts[0] for task in journal.tasks(next(iter(journal.runs())).id)]
    assert [attempt.warm for attempt in attempts] == [False, True, True]
    counters = [(attempt.traffic.requests, attempt.traffic.tokens) for attempt in attempts]
    assert counters == [(4, 440), (3, 330), (1, 110)]
    assert not [request for request in model.requests[4:] if re.search("ALPHA|stray", request.body)]
    # The same look finds all three within the first task, and none in the second.
    during, after = model.requests[3].results[-1], model.requests[5].results[0]
    assert "No such file" not in during and "mine" in during and "alive" in during
    assert "No such file" in after and "seen" in after and "mine" not in after and "alive" not in after
    homes = [(p.info["environ"] or {}).get("HOME") for p in psutil.process_iter(["environ"])]
    assert sandbox.env["HOME"] not in homes
