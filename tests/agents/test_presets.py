"""Which way each login is sent, and output that the real programs give only now and then."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from boundary.verdict import Scope
from supervisor.agents import aider_files, codex_sandbox, opencode_sessions
from supervisor.agents.protocol import Outcome, Site
from supervisor.agents.registry import PRESETS, obstacle, prepare, program_in
from supervisor.agents.routing import ANTHROPIC, GEMINI, OPENAI
from supervisor.agents.writes import written_by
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
        monkeypatch.setattr(codex_sandbox, "SYSTEM_FOLDER", tmp_path / "etc")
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


CODEX, PROJECTS_CODEX = ".codex/config.toml", "repo/.codex/config.toml"
READ_ONLY, WORKSPACE = 'sandbox_mode = "read-only"', 'sandbox_mode = "workspace-write"'
SANDBOXES = [
    ({}, "danger-full-access"),
    ({CODEX: 'approval_policy = "never"'}, "danger-full-access"),
    ({CODEX: READ_ONLY}, None),
    ({CODEX: "[permissions.mine]"}, None),
    ({CODEX: 'profile = "mine"'}, None),
    ({CODEX: "[broken"}, None),
    ({CODEX: "[sandbox_workspace_write]"}, "workspace-write"),
    ({"etc/config.toml": 'default_permissions = ":workspace"'}, None),
    ({"etc/managed_config.toml": READ_ONLY}, None),
    (
        {"etc/requirements.toml": 'allowed_sandbox_modes = ["read-only", "workspace-write"]'},
        "workspace-write",
    ),
    ({PROJECTS_CODEX: WORKSPACE}, "workspace-write"),
    ({PROJECTS_CODEX: "[broken"}, None),
    ({PROJECTS_CODEX: READ_ONLY, CODEX: WORKSPACE}, "read-only"),
    ({PROJECTS_CODEX: WORKSPACE, CODEX: READ_ONLY}, None),
]


@pytest.mark.parametrize(("settings", "flag"), SANDBOXES)
def test_codex_has_full_access_only_if_no_file_has_a_word_on_it(start, settings, flag):
    launch, _ = start("codex", settings)
    assert [word for word in launch.argv if "sandbox" in word] == [f"--sandbox={flag}"] * bool(flag)
    assert ('approval_policy="never"' in launch.argv) == (flag == "danger-full-access")


def test_a_project_that_the_user_distrusts_stays_so(start, tmp_path):
    launch, _ = start("codex", {CODEX: f'projects."{tmp_path}/repo".trust_level = "untrusted"'})
    assert not [word for word in launch.argv if "sandbox" in word or "approval" in word]
    launch, _ = start("gemini", {".gemini/trustedFolders.json": json.dumps({str(tmp_path): "DO_NOT_TRUST"})})
    assert "--skip-trust" not in launch.argv


@pytest.mark.parametrize(
    "settings",
    [
        {"OPENCODE_PERMISSION": '{"bash": {"git *": "ask"}}'},
        {OPENCODE: '{"agent": {"build": {"permission": {"edit": "ask"}}}}'},
        {"repo/.opencode/agents/build.md": "---\npermission:\n  bash: ask\n---"},
        {OPENCODE: "{broken"},
    ],
)
def test_opencode_does_not_approve_what_the_user_wants_to_be_asked(start, settings):
    assert "--auto" in start("opencode")[0].argv and "--auto" not in start("opencode", settings)[0].argv


def test_opencodes_inline_rule_on_everything_stays(start):
    launch, _ = start("opencode", {"OPENCODE_CONFIG_CONTENT": '{"permission": "deny"}'})
    assert json.loads(launch.env["OPENCODE_CONFIG_CONTENT"])["permission"]["*"] == "deny"


def test_a_shared_database_is_migrated_once_before_any_opencode_starts(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "own.db")) as database:
        database.executescript("CREATE TABLE account (id); INSERT INTO account VALUES (1)")
    (tmp_path / "opencode").write_text('#!/bin/sh\necho "$1" >> calls\n')
    (tmp_path / "opencode").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), "OPENCODE_DB": str(tmp_path / "own.db")})

    def start(_):
        variables = opencode_sessions.variables(Site(tmp_path, tmp_path, tmp_path / "prompt", {}, ()))
        return variables, (tmp_path / "calls").read_text()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))) == [({}, "db\n")] * 4


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("npm test 2>&1 | grep '>' < in", []),
        ("cd a && echo x >>'b c'; cp -r d e 2> f", ["a/b c", "a/f", "a/e"]),
        ("cat > a <<'END'\nit's > b\nEND\nsed -i s/x/y/ c", ["a", "c"]),
        ("rm $FILE *.js a", ["a"]),
        ("echo 'open > a", []),
    ],
)
def test_the_paths_that_a_command_plainly_writes(command, paths):
    assert written_by(command) == paths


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


def test_a_projects_file_opens_no_folder_in_the_users_codex_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    monkeypatch.setattr(codex_sandbox, "SYSTEM_FOLDER", tmp_path / "etc")
    roots = '[sandbox_workspace_write]\nwritable_roots = ["/%s"]\n'
    (tmp_path / "config.toml").write_text('sandbox_mode = "workspace-write"\n' + roots % "mine")
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(roots % "theirs")
    site = Site(tmp_path, tmp_path, tmp_path / "prompt", {}, (), mailbox=Path("/box"))
    assert codex_sandbox.choose(site).overrides == [
        'sandbox_workspace_write.writable_roots=["/mine", "/box"]'
    ]


@pytest.mark.parametrize(
    ("script", "program"),
    [
        *((it, "claude") for it in ("claude -p", "cd a && X=1 /opt/claude", "sh -c claude")),
        *((it, None) for it in ("pytest -k codex", "cat claude.md", "claude-lint", "aider/build.sh")),
    ],
)
def test_a_command_is_known_by_the_program_that_it_starts(script, program):
    assert program_in(None, script) == program
