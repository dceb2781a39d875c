"""Talking to each real program, and Claude Code as the lead. Only the model is scripted."""

import json
import re
import subprocess
import time
from contextlib import closing

import pytest

from tests.agents.model.server import Call, Say
from tests.agents.real.programs import MODELS, WITH_TOOLS, agent, at_home, attempts, shell, steps, write
from tests.cli.terminal import Terminal
from tests.harness import PROJECT, wait_until
from tests.run.project import await_signal, signal


def start(sandbox, name):
    files = {"ownership.yaml": "owners: {api: {paths: [api]}, web: {paths: [web]}}", "api/a": "", "web/b": ""}
    sandbox.commit(
        files | {"tasks.yaml": json.dumps({"agents": {"it": agent(name)}, "defaults": {"timeout": "2m"}})}
    )
    sandbox.git("config", "supervise.agent", "it")


def outcome(sandbox, expect=0):
    (task,) = sandbox.supervise("wait", "--json", expect=expect).json["tasks"]
    return task


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_a_message_and_its_scope_arrive_within_the_turn(sandbox, model, name):
    start(sandbox, name)
    waits = shell(name, f"{signal('busy')}; {await_signal('sent')}")
    model.script = lambda request: [waits, write(name, "web/new"), Say("Done.")][len(request.results)]
    sandbox.supervise("add", "Go", "--scope", "api")
    wait_until((sandbox.outside / "busy").exists)
    assert "within its turn" in sandbox.supervise("send", "go", "Use $backoff", "--allow", "web").out
    (sandbox.outside / "sent").touch()
    task = outcome(sandbox)
    assert (task["state"], task["attempts"]) == ("landed", 1)
    assert [request.body.count("Use $backoff") for request in model.requests] == [0, 1, 1]
    shown = [step for step in steps(sandbox, "go") if "Use $backoff" in step.title + step.text]
    # The others' events do not hold what a hook tells the model.
    assert [step.title for step in shown] == ["Message to the agent: Use $backoff …"] * (name == "opencode")


@pytest.mark.parametrize("name", [*WITH_TOOLS, "codex in its sandbox", "codex in a profile"])
def test_an_agent_asks_and_goes_on_in_its_conversation_with_the_answer(sandbox, model, name):
    if name == "codex in a profile":
        at_home(
            sandbox, ".codex/config.toml", 'default_permissions = ":workspace"\nanalytics.enabled = false'
        )
    elif name not in WITH_TOOLS:
        tight = "sandbox_workspace_write = {exclude_slash_tmp = true, exclude_tmpdir_env_var = true}"
        settings = ['sandbox_mode = "workspace-write"', "analytics.enabled = false", tight]
        at_home(sandbox, ".codex/config.toml", "\n".join(settings))
    start(sandbox, name := name.split()[0])

    def script(request):
        asks = shell(name, "supervise ask 'May I?' --allow web")
        if "The answer: Yes" not in request.body:
            return [asks, Say("I have asked.")][len(request.results)]
        return write(name, "web/new") if len(request.results) == 1 else Say("Done.")

    model.script = script
    sandbox.supervise("add", "Go", "--scope", "api")
    assert outcome(sandbox)["question"] == "May I?" and "End your turn" in model.requests[-1].results[0]
    sandbox.supervise("review", "approve", "go")
    assert outcome(sandbox)["state"] == "landed" and "I have asked." in model.requests[-1].body


@pytest.mark.parametrize("name", MODELS)
def test_open_resumes_the_agents_own_conversation_at_a_terminal(sandbox, model, name):
    start(sandbox, name)
    trusted = {"projects": {str(sandbox.repo): {"hasTrustDialogAccepted": True}}}
    keys = {"customApiKeyResponses": {"approved": ["dummy"]}}
    at_home(sandbox, ".claude.json", {"hasCompletedOnboarding": True, **trusted, **keys})
    at_home(sandbox, ".codex/auth.json", {"OPENAI_API_KEY": "dummy"})
    sandbox.env["AIDER_ANALYTICS"] = sandbox.env["AIDER_SHOW_RELEASE_NOTES"] = "false"
    settings = f'analytics.enabled = false\nopenai_base_url = "{model.url}/v1"\n'
    settings += "check_for_update_on_startup = false\n"
    at_home(sandbox, ".codex/config.toml", f'{settings}projects."{sandbox.repo}".trust_level = "trusted"\n')
    model.script = lambda request: Say("Zanzibar")
    sandbox.supervise("add", "Go")
    assert outcome(sandbox)["state"] == "unchanged"
    with closing(Terminal([*sandbox.prefix, "supervise", "open", "go", "--agent"], sandbox)) as terminal:
        if name == "codex":
            terminal.wait_for("Try new model")
            wait_until(lambda: terminal.type("2") or time.sleep(0.5) or terminal.shows("Zanzibar"))
        terminal.wait_for("Restored previous conversation" if name == "aider" else "Zanzibar")
    sandbox.supervise("retry", "go", "-m", "Again")
    outcome(sandbox)
    assert attempts(sandbox, "go")[-1].conversation.resumed == 1 and "Zanzibar" in model.requests[-1].body


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_an_agent_drafts_a_task_file(sandbox, model, name):
    start(sandbox, name)
    plan = write(name, "tasks.yaml", "tasks: [{id: retries, owner: api, prompt: Add retries}]")
    model.script = lambda request: [plan, write(name, "api/stray"), Say("Done.")][len(request.results)]
    sandbox.supervise("draft", "Add retries", "--output", sandbox.outside / "draft.yaml")
    assert "retries" in sandbox.supervise("run", sandbox.outside / "draft.yaml", "--dry-run").out
    assert sandbox.git("status", "--porcelain") == ""


def test_claude_code_is_the_lead_after_the_line_of_the_docs(sandbox, model):
    start(sandbox, "claude")
    install = re.search(r"^claude mcp add.*", (PROJECT / "docs/reference/runs.md").read_text(), re.M)[0]
    lead = [
        Call("mcp__supervise__add", {"prompt": "Add the file", "scope": "api"}),
        Call("mcp__supervise__wait", {"timeout": 100}),
        Say("It has landed."),
    ]
    child = [write("claude", "api/new"), Say("Added it.")]
    model.script = lambda request: (lead if "Lead them" in request.prompt else child)[len(request.results)]
    for command in (install, "claude -p 'Lead them' --allowedTools=mcp__supervise"):
        argv = [*sandbox.prefix, "sh", "-c", command]
        subprocess.run(
            argv, cwd=sandbox.repo, env=sandbox.env, check=True, stdin=subprocess.DEVNULL, timeout=150
        )
    (task,) = json.loads(model.requests[-1].results[-1].partition("\n<system")[0])["tasks"]
    assert (task["state"], task["summary"]) == ("landed", "Added it.")
    assert sandbox.git("log", "-1", "--format=%s") == "Add the file"
