"""Which way each login is sent, and output that the real programs give only now and then."""

import json
import os

import pytest

from boundary.verdict import Scope
from supervisor.agents import aider_files
from supervisor.agents.protocol import Outcome, Site
from supervisor.agents.registry import PRESETS, obstacle, prepare
from supervisor.agents.routing import ANTHROPIC, GEMINI, OPENAI
from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task

TOKEN = "0123456789abcdef" * 2
GATEWAY = {name: f"http://127.0.0.1:9/{TOKEN}/{name}" for name in (ANTHROPIC, OPENAI, GEMINI)}


@pytest.fixture
def start(tmp_path, monkeypatch):
    def start(preset, settings=()):
        """Of `settings`, names in capitals are variables, and the rest are files in HOME."""
        environment = {"HOME": str(tmp_path)}
        for name, value in dict(settings).items():
            if name.isupper():
                environment[name] = value
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(value)
        monkeypatch.setattr(os, "environ", environment)
        site = Site(tmp_path / "repo", tmp_path, tmp_path / "prompt", GATEWAY, ["api"])
        return prepare(Task("t", Scope(), "Go.", AgentSpec(preset=preset)), site)

    return start


KEY = {"OPENAI_API_KEY": "k", "GEMINI_API_KEY": "k"}
CODEX_KEY = {".codex/auth.json": '{"OPENAI_API_KEY": "k"}'}
GEMINI_LOGIN = '{"security": {"auth": {"selectedType": "%s"}}} // mine'
OPENCODE = ".config/opencode/opencode.jsonc"
ROUTES = [
    ("codex", OPENAI, {}, True),
    ("codex", OPENAI, CODEX_KEY, True),
    ("codex", OPENAI, CODEX_KEY | {OPENAI: "http://127.0.0.1:9/other"}, False),
    ("codex", OPENAI, {".codex/auth.json": '{"OPENAI_API_KEY": "k", "tokens": {"a": 1}}'}, False),
    ("codex", OPENAI, {".codex/config.toml": 'cli_auth_credentials_store = "keyring"'}, False),
    ("codex", OPENAI, {".codex/config.toml": 'openai_base_url = "http://127.0.0.1:9"'}, False),
    ("codex", OPENAI, {".codex/config.toml": "[broken"}, False),
    ("gemini", GEMINI, {".gemini/settings.json": GEMINI_LOGIN % "gemini-api-key"}, True),
    ("gemini", GEMINI, {".gemini/settings.json": GEMINI_LOGIN % "oauth-personal"}, False),
    ("gemini", GEMINI, {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, False),
    ("opencode", GEMINI, {OPENCODE: '{"model": "a//b", /* mine */}'}, True),
    ("opencode", GEMINI, {OPENCODE: '{"provider": {"google": {"options": {"baseURL": "x"}}}}'}, False),
    ("opencode", OPENAI, {".local/share/opencode/auth.json": '{"openai": {"type": "oauth"}}'}, False),
    ("aider", OPENAI, {".env": "# OPENAI_API_BASE=x"}, True),
    ("aider", OPENAI, {"repo/.env": "OPENAI_API_BASE=x"}, False),
    ("aider", OPENAI, {"AIDER_OPENAI_API_BASE": "x"}, False),
]


@pytest.mark.parametrize(("preset", "variable", "settings", "routed"), ROUTES)
def test_only_a_key_for_the_gateways_upstream_is_routed(start, preset, variable, settings, routed):
    launch, _ = start(preset, KEY | settings)
    environment = {name: value for name, value in (GATEWAY | launch.env).items() if name not in launch.argv}
    assert (GATEWAY[variable] in json.dumps([launch.argv, environment])) == routed


def test_a_longer_time_out_of_the_users_stays(start):
    launch, _ = start("claude", {"API_TIMEOUT_MS": "5000000", "CLAUDE_STREAM_IDLE_TIMEOUT_MS": "1000"})
    assert (launch.env["API_TIMEOUT_MS"], launch.env["CLAUDE_STREAM_IDLE_TIMEOUT_MS"]) == (
        "5000000",
        "900000",
    )


TOKENS = "Tokens: 2k sent, 34 received."
LIMITED = "litellm.RateLimitError: slow down"
OUTPUT = [
    ("codex", [{"type": "error", "message": "Reconnecting"}, {"type": "turn.completed"}], None),
    ("codex", [{"type": "turn.started"}], "ended without a result"),
    (
        "codex",
        [{"type": "turn.failed", "error": {"message": f"401 from {GATEWAY[OPENAI]}"}}],
        f"401 from http://127.0.0.1:9/…/{OPENAI}",
    ),
    ("gemini", [{"type": "error", "severity": "error", "message": "Loop"}, {"type": "result"}], "Loop"),
    ("opencode", [{"type": "step_finish", "part": {"reason": "tool-calls"}}], "ended without a result"),
    ("opencode", [{"type": "error", "error": 3}], "an error"),
    ("aider", [LIMITED, TOKENS], None),
    ("aider", [TOKENS, LIMITED, "Try again later."], LIMITED),
    ("aider", [TOKENS, "Only 3 reflections allowed, stopping."], "Only 3 reflections allowed, stopping."),
    ("aider", ["No key."], "ended without a reply: No key."),
]


@pytest.mark.parametrize(("preset", "lines", "failure"), OUTPUT)
def test_exit_status_0_is_not_believed(start, preset, lines, failure):
    _, transcript = start(preset)
    for line in lines:
        transcript.feed(line if isinstance(line, str) else json.dumps(line))
    assert transcript.outcome(0) == Outcome(failure, None)


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"claude"}))
def test_tools_that_cannot_be_honoured_are_refused(preset, tmp_path):
    refusal = obstacle(AgentSpec(preset=preset, tools=("Reed",)), tmp_path)
    assert ("has no tool 'Reed'" if PRESETS[preset].TOOLS else "cannot be limited") in refusal.message


def test_aider_gets_the_named_file_first_and_no_more_than_fits(tmp_path, monkeypatch):
    files = {"named.js": b"x" * 70_000, "other.js": b"x" * 50_000, "small.js": b"x", "logo.png": b"\0"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.chdir(tmp_path)
    chosen, rest = aider_files.choose([*files, "deleted.js"], "Fix named.js.")
    assert (chosen, rest) == (["named.js", "small.js"], ["logo.png", "other.js"])
