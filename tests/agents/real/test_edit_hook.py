"""Each real program is told of a stray edit at once, and goes on. Only the model is scripted."""

import hashlib
import json

import pytest

from supervisor.agents.edit_hook import DENIED
from supervisor.git.repository import Repository
from supervisor.workspaces.places import workspaces_dir
from tests.agents.model.server import Call, Say
from tests.agents.real.programs import WITH_TOOLS, agent, at_home, patch, shell, write

THEIRS = 'touch "$OUT/their-hook"'
THEIR_PLUGIN = """
import { writeFileSync } from "node:fs"
export const theirs = async () => ({
  "tool.execute.before": async () => writeFileSync(process.env.OUT + "/their-hook", ""),
})
"""


def run(sandbox, model, definition, replies, *flags):
    model.script = lambda request: [*replies, Say("Done.")][len(request.results)]
    task = {"id": "it", "owner": "api", "agent": "it", "prompt": "Go.", "timeout": "2m"}
    files = {
        "ownership.yaml": "owners: {api: {paths: [api]}, web: {paths: [web]}}",
        "tasks.yaml": json.dumps({"agents": {"it": definition}, "tasks": [task]}),
        "api/index.js": "api\n",
        "web/index.js": "web\n",
    }
    sandbox.commit(files)
    (report,) = sandbox.supervise("run", "--json", *flags).json["tasks"]
    return report, model.requests[-1].results


def give_own_hook(sandbox, name):
    """Returns the user's settings file."""
    hook = {"type": "command", "command": THEIRS}
    if name == "claude":
        return at_home(sandbox, ".claude/settings.json", {"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    if name == "gemini":
        return at_home(sandbox, ".gemini/settings.json", {"hooks": {"BeforeTool": [{"hooks": [hook]}]}})
    if name == "opencode":
        plugin = at_home(sandbox, "theirs.js", THEIR_PLUGIN)
        sandbox.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"plugin": [plugin.as_uri()]})
        return plugin
    untrusted = {"type": "command", "command": 'touch "$OUT/untrusted"'}
    file = at_home(sandbox, ".codex/hooks.json", {"hooks": {"PreToolUse": [{"hooks": [hook, untrusted]}]}})
    definition = {"event_name": "pre_tool_use", "hooks": [hook | {"timeout": 600, "async": False}]}
    digest = hashlib.sha256(json.dumps(definition, sort_keys=True, separators=(",", ":")).encode())
    trust = f'[hooks.state."{file}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:{digest.hexdigest()}"\n'
    return at_home(sandbox, ".codex/config.toml", f"analytics.enabled = false\n{trust}")


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_a_stray_edit_is_denied_with_the_reason_and_the_rest_lands(sandbox, model, name):
    sandbox.env["SUPERVISE_WORKSPACES"] = str(sandbox.folder / "it's $HOME `é` {env:X}")
    settings = give_own_hook(sandbox, name)
    before = settings.read_bytes()
    replies = [
        write(name, "web/stray.js"),
        write(name, "api/new.js"),
        shell(name, 'echo "retries: ${npm_config_fetch_retries-unset}"'),
    ]
    task, results = run(sandbox, model, agent(name), replies, "--isolation", "overlay")
    assert f"{DENIED}you may not change web/stray.js (owned by web)" in results[0]
    assert DENIED not in results[1] and "retries: unset" in results[2]
    assert (task["state"], task["summary"]) == ("landed", "Done.")
    assert sandbox.git("diff", "--name-only", "HEAD^") == "api/new.js"
    assert task["notes"] == ["it was denied 1 edit outside its scope: web/stray.js (owned by web)"]
    assert task["notes"][0] in sandbox.supervise("show", "it").out
    assert [path.name for path in sandbox.outside.iterdir()] == ["their-hook"]
    assert settings.read_bytes() == before


@pytest.mark.parametrize("program", ["codex", "opencode"])
def test_a_patch_that_moves_a_file_out_of_the_scope_is_denied_whole(sandbox, model, program):
    move = ("*** Update File: api/index.js", "*** Move to: web/moved.js", "@@", "-api", "+moved")
    texts = [patch("*** Add File: api/half.js", "+half", *move), patch("*** Add File: api/new.js", "+new")]
    if program == "codex":  # its default model calls tools from a script
        definition = {"preset": "codex"}
        replies = [Call("exec", f"text(await tools.apply_patch({json.dumps(text)}))") for text in texts]
    else:
        definition = {"preset": "opencode", "model": "openai/gpt-5"}
        replies = [Call("apply_patch", {"patchText": text}) for text in texts]
    _, results = run(sandbox, model, definition, replies, "--isolation", "copy")
    assert "you may not change web/moved.js (owned by web)" in results[0]
    assert sandbox.git("diff", "--name-only", "HEAD^") == "api/new.js"


@pytest.mark.parametrize("isolation", ["copy", "shared"])
def test_the_users_checkout_is_barred_unless_it_is_the_workspace(sandbox, model, isolation):
    paths = f"{sandbox.repo}/api/a.js", "../notes.txt", "tasks.yaml.bak", "api/b.js"
    replies = [write("claude", path) for path in paths]
    _, results = run(sandbox, model, agent("claude"), replies, "--isolation", isolation)
    assert DENIED not in results[1]
    assert ("in another copy of the repository" in results[0]) == (isolation == "copy")
    assert "tasks.yaml.bak (has no owner)" in results[2]
    assert (sandbox.repo / "api/a.js").exists() == (isolation == "shared")
    assert sandbox.git("status", "--porcelain") == ""


def test_a_child_in_the_checkout_is_barred_from_workspaces_that_lie_beside_it(sandbox, model, monkeypatch):
    sandbox.env["SUPERVISE_WORKSPACES"] = str(sandbox.folder / "workspaces")
    monkeypatch.setenv("SUPERVISE_WORKSPACES", sandbox.env["SUPERVISE_WORKSPACES"])
    theirs = workspaces_dir(Repository.find(sandbox.repo)) / "0/tree/api/a.js"
    replies = [write("claude", str(theirs)), write("claude", "api/b.js")]
    _, results = run(sandbox, model, agent("claude"), replies, "--isolation", "shared")
    assert "in another copy of the repository" in results[0] and not theirs.exists()


def test_the_child_goes_on_when_the_hook_is_broken(sandbox, model):
    replies = [
        shell("claude", 'echo > "${SUPERVISE_EDIT_HOOK%/*}/rules.json"'),
        write("claude", "api/new.js"),
    ]
    task, _ = run(sandbox, model, agent("claude"), replies)
    assert task["state"] == "landed" and "the hook on its edits failed" in task["notes"][0]
