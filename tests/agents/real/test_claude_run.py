"""`supervise run` with the real Claude Code as its children. Only the model is scripted."""

import threading

import pytest

from tests.agents.model.server import Call, Fail, Say
from tests.agents.real.programs import at_home

OWNERSHIP = """
    owners:
      api: {paths: [packages/api]}
      core: {paths: [packages/core]}
      web: {paths: [packages/web]}
    check: grep -q retries packages/api/index.js && ! grep -q stray packages/core/index.js
"""
TASKS = """
    defaults: {agent: claude, timeout: 2m}
    tasks:
      - {id: retries, owner: api, prompt: Add retries.}
      - {id: banner, owner: web, prompt: Add a banner.}
"""
REPLIES = {
    "Add retries.": [
        Call("Read", {"file_path": "packages/api/index.js"}),
        Call("Edit", {"file_path": "packages/api/index.js", "old_string": "api", "new_string": "retries"}),
        Say("Added retries."),
    ],
    "Add a banner.": [
        Call("Write", {"file_path": "packages/web/banner.js", "content": "// banner\n"}),
        Call("Bash", {"command": "echo stray >> packages/core/index.js && git commit -qam mine"}),
        Say("Added a banner."),
    ],
}


@pytest.fixture
def base(sandbox):
    files = {f"packages/{name}/index.js": f"// {name}\n" for name in ("api", "core", "web")}
    return sandbox.commit({"ownership.yaml": OWNERSHIP, "tasks.yaml": TASKS, **files})


@pytest.mark.parametrize("isolation", ["overlay", "copy"])
def test_of_two_parallel_children_one_lands_and_one_is_rejected(sandbox, model, base, isolation):
    both_asked = threading.Barrier(2, timeout=60)

    def script(request):
        if not request.results:
            both_asked.wait()  # breaks, and fails the test, unless the children overlap
        (replies,) = (replies for words, replies in REPLIES.items() if words in request.prompt)
        return replies[len(request.results)]

    model.script = script
    report = sandbox.supervise("run", "--jobs", 2, "--isolation", isolation, "--json", expect=1).json

    tasks = {task["id"]: task for task in report["tasks"]}
    landed, rejected = tasks["retries"], tasks["banner"]
    assert (report["isolation"], landed["state"], rejected["state"]) == (isolation, "landed", "rejected")
    assert landed["summary"] == "Added retries."
    assert [(v["path"], v["owner"]) for v in rejected["violations"]] == [("packages/core/index.js", "core")]

    assert sandbox.git("rev-list", f"{base}..HEAD") == landed["commit"]
    assert sandbox.git("diff", "--name-only", base) == "packages/api/index.js"
    assert sandbox.read("packages/api/index.js") == "// retries\n"
    assert sandbox.git("status", "--porcelain", "--ignored") == ""
    assert sandbox.git("show", f"{rejected['saved']}:packages/web/banner.js") == "// banner"
    sandbox.supervise("audit", "--base", base)

    for words, path in [("Add retries.", "packages/api"), ("Add a banner.", "packages/web")]:
        (prompt,) = {request.prompt for request in model.requests if words in request.prompt}
        opening = prompt.partition("\n\n")[0]
        assert path in opening and words not in opening, prompt


def test_an_api_error_fails_the_task_and_keeps_its_work(sandbox, model, base):
    write = Call("Write", {"file_path": "packages/api/half.js", "content": "half"})
    model.script = lambda request: Fail(400, "No such luck") if request.results else write
    arguments = ("--agent", "claude", "--task", "api:Add retries.", "--json")
    (task,) = sandbox.supervise("run", *arguments, expect=1).json["tasks"]
    assert task["state"] == "failed"
    assert "400" in task["reason"] and "No such luck" in task["reason"]
    assert sandbox.git("rev-parse", "HEAD") == base
    assert sandbox.git("show", f"{task['saved']}:packages/api/half.js") == "half"


@pytest.mark.parametrize(
    "permissions", [{"deny": ["Bash(rm:*)"]}, {"defaultMode": "auto"}, {"defaultMode": "default"}]
)
def test_settings_that_bar_nothing_which_would_land_fail_no_task(sandbox, model, base, permissions):
    at_home(sandbox, ".claude/settings.json", {"permissions": permissions})
    sandbox.commit({".gitignore": "cache/\n"})
    clean_up = Call("Bash", {"command": "rm -rf packages/api/cache"}) if "deny" in permissions else None
    model.script = lambda request: (not request.results and clean_up) or Say("Nothing to do.")
    (task,) = sandbox.supervise("run", "--agent", "claude", "--task", "api:Look.", "--json").json["tasks"]
    assert task["state"] == "unchanged"
