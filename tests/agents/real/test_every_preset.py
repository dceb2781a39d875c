"""Each real program through `supervise run` and the gateway. Only the model is scripted."""

import json
import os
import re
import subprocess
from typing import NamedTuple

import pytest

from supervisor.agents import codex
from supervisor.agents.protocol import Options, Site
from supervisor.journal.store import Journal
from tests.agents.model.server import Call, Fail, Say
from tests.agents.real.programs import at_home, attempts, steps

SUMMARY = "Added retries."
PATCH = "api/new.js\n```\n<<<<<<< SEARCH\n=======\nretries\n>>>>>>> REPLACE\n```\n\n"
COMMAND = "echo retries > api/new.js"


class Agent(NamedTuple):
    model: str
    replies: list


AGENTS = {
    "claude": Agent("claude-sonnet-4-5", [Call("Bash", {"command": COMMAND}), Say(SUMMARY)]),
    "codex": Agent("gpt-5.5", [Call("exec_command", {"cmd": COMMAND}), Say(SUMMARY)]),
    "gemini": Agent(
        "gemini-2.5-pro",
        [Call("write_file", {"file_path": "api/new.js", "content": "retries\n"}), Say(SUMMARY)],
    ),
    "opencode": Agent(
        "anthropic/claude-sonnet-4-5",
        [Call("bash", {"command": COMMAND, "description": "Write"}), Say(SUMMARY)],
    ),
    "aider": Agent("openai/gpt-4o", [Say(PATCH + SUMMARY)]),
}


def run(sandbox, model, name, expect=0, flags=(), **keys):
    """The task's report, and what the gateway saw of it."""
    agent = {"preset": name, "model": AGENTS[name].model, **keys}
    task = {"id": "retries", "owner": "api", "agent": "it", "prompt": "Add retries.", "timeout": "2m"}
    files = {
        "ownership.yaml": "owners: {api: {paths: [api]}}",
        "tasks.yaml": json.dumps({"agents": {"it": agent}, "tasks": [task]}),
        "api/index.js": "// the old client\n",
        # opencode writes into both of these as it starts.
        "opencode.json": "{}\n",
        ".opencode/command/hello.md": "Hello.\n",
    }
    sandbox.commit(files)
    (report,) = sandbox.supervise("run", "--json", *flags, expect=expect).json["tasks"]
    journal = Journal(sandbox.repo / ".git/supervise")
    (record,) = journal.tasks(next(iter(journal.runs())).id)
    return report, record.attempts[-1].traffic


def play(model, name):
    model.script = lambda request: AGENTS[name].replies[len(request.results)]


@pytest.mark.parametrize("name", AGENTS)
def test_an_edit_lands_metered_with_no_litter_and_no_sub_agents(sandbox, model, name):
    play(model, name)
    task, traffic = run(sandbox, model, name)
    assert (task["state"], task["summary"]) == ("landed", SUMMARY)
    assert sandbox.git("diff", "--name-only", "HEAD^") == "api/new.js"
    assert sandbox.read("api/new.js") == "retries\n"
    assert sandbox.git("status", "--porcelain", "--ignored") == ""
    requests = len(AGENTS[name].replies)
    assert (len(model.requests), traffic.requests, traffic.tokens) == (requests, requests, 110 * requests)
    first = model.requests[0]
    assert AGENTS[name].model.rpartition("/")[2] in first.model + first.path
    assert "Add retries." in first.prompt
    assert first.tools if name != "aider" else "the old client" in first.prompt
    assert not [tool for tool in first.tools if re.search(r"agent|^task$|workflow", tool, re.IGNORECASE)]
    if name != "aider":  # which prints no events
        call, answer = (step for step in steps(sandbox, "retries") if step.kind in ("tool", "said"))
        assert (call.title, call.failed) == (
            "Write api/new.js" if name == "gemini" else f"Run {COMMAND}",
            False,
        )
        assert answer.text == attempts(sandbox, "retries")[-1].last_output == SUMMARY


@pytest.mark.parametrize("name", AGENTS)
def test_an_api_error_is_a_failure_by_the_programs_own_output(sandbox, model, name):
    model.script = lambda request: Fail(400, "No such luck")
    if name == "opencode":  # it wants the version in the variable
        sandbox.env["ANTHROPIC_BASE_URL"] += "/v1"
    task, _ = run(sandbox, model, name, expect=1, flags=["--gateway", "off", "--isolation", "copy"])
    assert task["state"] == "failed" and "No such luck" in task["reason"]
    if name != "aider":
        (error,) = (step for step in steps(sandbox, "retries") if step.failed)
        assert "No such luck" in error.title and "{" not in error.title


@pytest.mark.parametrize(
    ("name", "tools", "offered"),
    [
        ("gemini", ["read_file", "replace"], ["read_file", "replace"]),
        ("opencode", ["read", "edit"], ["edit", "read", "write"]),
    ],
)
def test_tools_narrows_what_is_offered(sandbox, model, name, tools, offered):
    model.script = lambda request: Say("Nothing to do.")
    run(sandbox, model, name, expect=None, tools=tools)
    assert sorted(model.requests[0].tools) == offered


@pytest.mark.parametrize("name", AGENTS)
def test_a_base_url_in_the_users_settings_is_kept_and_goes_unmetered(sandbox, model, name):
    own = f"{model.url}/own"
    provider = f'name = "own"\nbase_url = "{own}/v1"\nenv_key = "OPENAI_API_KEY"'
    settings = {
        "claude": (".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": own}}),
        "codex": (".codex/config.toml", f'model_provider = "own"\n[model_providers.own]\n{provider}'),
        "gemini": (".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={own}"),
        "opencode": (
            ".config/opencode/opencode.json",
            {"provider": {"anthropic": {"options": {"baseURL": f"{own}/v1"}}}},
        ),
        "aider": (".aider.conf.yml", f"openai-api-base: {own}/v1"),
    }
    at_home(sandbox, *settings[name])
    del sandbox.env["OPENAI_BASE_URL"], sandbox.env["GOOGLE_GEMINI_BASE_URL"]
    play(model, name)
    task, traffic = run(sandbox, model, name)
    assert (task["state"], traffic.requests) == ("landed", 0)
    assert all(request.path.startswith("/own/") for request in model.requests)


def test_a_claude_subscription_token_passes_through_the_gateway(sandbox, model):
    del sandbox.env["ANTHROPIC_API_KEY"]
    sandbox.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token"
    play(model, "claude")
    task, traffic = run(sandbox, model, "claude")
    assert (task["state"], traffic.requests) == ("landed", 2)
    assert model.requests[0].headers["authorization"] == "Bearer dummy-token"


def test_codex_offers_its_default_model_no_sub_agents(sandbox, model):
    model.script = lambda request: Say("Nothing to do.")
    sandbox.commit({"ownership.yaml": "owners: {api: {paths: [api]}}", "api/a": "a"})
    sandbox.supervise("run", "--agent", "codex", "--task", "api:Look.", expect=None)
    assert model.requests[0].tools and "spawn_agent" not in model.requests[0].tools


def test_codex_sends_the_key_that_it_logged_in_with(sandbox, model, monkeypatch):
    """Without `run`, whose gateway would have to reach OpenAI itself."""
    at_home(sandbox, ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy-login"})
    gateway = {"OPENAI_BASE_URL": sandbox.env.pop("OPENAI_BASE_URL")}
    monkeypatch.setattr(os, "environ", sandbox.env)
    launch = codex.launch(Options(), Site(sandbox.repo, sandbox.outside, sandbox.outside / "p", gateway, ()))
    model.script = lambda request: Say("OK")
    argv = [*sandbox.prefix, *launch.argv]
    subprocess.run(argv, input=b"Hello", cwd=sandbox.repo, env=sandbox.env, timeout=60, check=True)
    assert model.requests[0].headers["authorization"] == "Bearer dummy-login"


def test_an_edit_that_aider_cannot_apply_is_a_failure(sandbox, model):
    patch = PATCH.replace("new.js", "index.js").replace("SEARCH\n", "SEARCH\nno such line\n")
    model.script = lambda request: Say(patch + SUMMARY)
    task, _ = run(sandbox, model, "aider", expect=1)
    assert task["state"] == "failed" and "reflections" in task["reason"]


def test_doctor_tries_one_request(sandbox, model):
    sandbox.commit({"a": "a"})
    model.script = lambda request: Say("OK")
    text = sandbox.supervise("doctor", "--agent", "codex").out
    assert "codex answered" in text and "1 request" in text and "110 tokens" in text
    assert "older than" not in text and "newer than" not in text and "named none" not in text
    assert sandbox.git("status", "--porcelain", "--ignored") == ""
