"""The user's own limits stay, and work that lacks a refused write does not land."""

import contextlib
import json
import sqlite3
import subprocess

import pytest

from tests.agents.model.server import Call, Say
from tests.agents.real.programs import agent, at_home, shell, write


def run(sandbox, model, name, replies, *flags, files=None, **keys):
    model.script = lambda request: [*replies, Say("Done.")][len(request.results)]
    task = {"id": "it", "owner": "api", "agent": "it", "prompt": "Go.", "timeout": "2m", "retries": 1}
    sandbox.commit(
        {
            "ownership.yaml": "owners: {api: {paths: [api]}}",
            "tasks.yaml": json.dumps({"agents": {"it": agent(name) | keys}, "tasks": [task]}),
            ".gitignore": "*.log\n",
            "api/index.js": "api\n",
            **(files or {}),
        }
    )
    (report,) = sandbox.supervise("run", "--json", *flags, expect=None).json["tasks"]
    return report


def landed(sandbox):
    return sandbox.git("diff", "--name-only", "HEAD^").split()


def refused(task):
    assert (task["state"], task["attempts"]) == ("failed", 1)
    return task["reason"].removeprefix("its program refused to write ").partition(":")[0]


def codex_config(sandbox, text):
    at_home(sandbox, ".codex/config.toml", f"analytics.enabled = false\n{text}\n")


def test_claude_writes_sensitive_files_in_its_scope_and_no_others(sandbox, model):
    at_home(sandbox, ".claude/settings.json", {"permissions": {"deny": ["Edit(*.log)"]}})
    (sandbox.repo / "link").symlink_to(sandbox.outside)
    mine = ["api/.cargo/config.toml", "api/.npmrc", "api/.vscode/settings.json"]
    others = [".npmrc", ".git/hooks/pre-commit", "link/.npmrc", f"{sandbox.outside}/.bashrc", "api/a.log"]
    replies = [
        shell("claude", "echo new > api/.npmrc"),
        *(write("claude", path) for path in (*mine, *others)),
    ]
    task = run(sandbox, model, "claude", replies)
    assert task["state"] == "landed" and landed(sandbox) == mine
    made = ["created successfully" in result for result in model.requests[-1].results[1:]]
    assert made == [True] * len(mine) + [False] * len(others)


ASK = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}})


def hook(event, script):
    return {"hooks": {event: [{"matcher": "Write", "hooks": [{"type": "command", "command": script}]}]}}


@pytest.mark.parametrize(
    "settings",
    [
        {"permissions": {"ask": ["Edit(api/.npmrc)"]}},
        {"permissions": {"deny": ["Edit(api/.npmrc)"]}},
        {"permissions": {"deny": ["Write"]}},
        {"permissions": {"defaultMode": "dontAsk", "allow": ["Bash"]}},
        hook("PreToolUse", f"echo '{ASK}'"),
        hook("PreToolUse", "exit 2"),
        hook("PermissionRequest", "true"),
    ],
)
def test_claude_keeps_the_users_rules_and_half_the_work_does_not_land(sandbox, model, settings):
    at_home(sandbox, ".claude/settings.json", settings)
    task = run(sandbox, model, "claude", [shell("claude", "touch api/half"), write("claude", "api/.npmrc")])
    assert refused(task) == "api/.npmrc" and not (sandbox.repo / "api/half").exists()


def test_a_refused_command_counts_unless_a_later_call_makes_its_file(sandbox, model):
    replies = [
        shell("claude", "echo a > api/.bashrc"),
        shell("claude", "python3 -c \"open('api/.bashrc', 'w')\""),
        write("claude", "api/.npmrc"),
        shell("claude", "echo more | tee -a api/.npmrc"),
        write("claude", "api/.claude/settings.json", "{}"),
    ]
    assert refused(run(sandbox, model, "claude", replies)) == "api/.npmrc, api/.claude/settings.json"


def test_claudes_sandbox_stays_on_and_a_command_cannot_ask_its_way_out(sandbox, model):
    at_home(sandbox, ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    call = Call("Bash", {"command": 'touch "$OUT/left"', "dangerouslyDisableSandbox": True})
    run(sandbox, model, "claude", [call])  # on a machine that has no sandbox for it, it refuses to start
    assert not (sandbox.outside / "left").exists()


READ_ONLY = [
    ("claude", ".claude/settings.json", {"permissions": {"defaultMode": "plan"}}, "defaultMode is plan"),
    ("codex", ".codex/config.toml", 'analytics.enabled = false\nsandbox_mode = "read-only"', "is read-only"),
    ("gemini", ".gemini/settings.json", {"general": {"defaultApprovalMode": "plan"}}, "Mode is plan"),
    ("opencode", ".config/opencode/opencode.json", {"permission": "ask"}, "'*' is ask"),
]


@pytest.mark.parametrize(("name", "file", "settings", "why"), READ_ONLY)
def test_a_task_that_the_users_setting_keeps_from_writing_says_so(sandbox, model, name, file, settings, why):
    at_home(sandbox, file, settings)
    task = run(sandbox, model, name, [write(name, "api/new.js")])
    assert refused(task) == "api/new.js" and why in task["reason"]


def test_so_does_one_that_never_tried(sandbox, model):
    files = {".codex/config.toml": 'default_permissions = ":read-only"\n'}
    codex_config(sandbox, 'sandbox_mode = "danger-full-access"')
    task = run(sandbox, model, "codex", [shell("codex", "touch api/new.js")], "--isolation=copy", files=files)
    assert task["state"] == "failed" and "default_permissions is :read-only" in task["reason"]


@pytest.mark.parametrize(
    "config",
    [
        'default_permissions = ":workspace"',
        'default_permissions = "mine"\n[permissions.mine]\nextends = ":workspace"',
        'approval_policy = "on-request"',
    ],
)
def test_codex_works_within_the_users_sandbox(sandbox, model, config):
    codex_config(sandbox, config)
    task = run(sandbox, model, "codex", [shell("codex", "touch api/new.js")])
    assert task["state"] == "landed" and "`sandbox_mode` is `workspace-write`" in model.requests[0].body


def test_gemini_keeps_admin_policies_and_names_the_files_that_it_refused(sandbox, model):
    rule = '[[rule]]\ntoolName = "write_file"\nargsPattern = "secret"\ndecision = "deny"\npriority = 1\n'
    settings = {"adminPolicyPaths": [str(at_home(sandbox, "admin.toml", rule))]}
    at_home(sandbox, ".gemini/settings.json", settings | {"security": {"disableYoloMode": True}})
    replies = [write("gemini", path) for path in ("api/half", "api/secret", "api/.env")]
    assert refused(run(sandbox, model, "gemini", replies)) == "api/secret, api/.env"


def test_aider_names_an_edit_that_its_settings_left_out_and_keeps_their_reading(sandbox, model):
    at_home(sandbox, ".aider.conf.yml", "dry-run: true\nread: [RULES.md]\n")
    files = {"RULES.md": "Always use tabs.\n", "api/large.js": "x" * 200_000}
    edit = Say("api/index.js\n```\n<<<<<<< SEARCH\napi\n=======\nnew\n>>>>>>> REPLACE\n```\n")
    assert refused(run(sandbox, model, "aider", [edit], files=files)) == "api/index.js"
    assert "Always use tabs." in model.requests[0].body and "api/large.js" in model.requests[0].body


def test_opencodes_that_share_a_database_with_a_login_all_start(sandbox, model):
    subprocess.run(
        [*sandbox.prefix, "opencode", "db", "SELECT 1"], cwd=sandbox.outside, env=sandbox.env, check=True
    )
    file = sandbox.folder / "home/.local/share/opencode/opencode.db"
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        columns = "id, label, value, time_created, time_updated"
        database.execute(f"INSERT INTO credential ({columns}) VALUES ('dummy', 'dummy', '{{}}', 0, 0)")
    model.script = lambda request: Say("Nothing to do.")
    tasks = [{"id": name, "paths": [name], "agent": "it", "prompt": "Go."} for name in "abc"]
    sandbox.commit({"tasks.yaml": json.dumps({"agents": {"it": agent("opencode")}, "tasks": tasks})})
    reports = sandbox.supervise("run", "--json", "--jobs=3").json["tasks"]
    assert [task["state"] for task in reports] == ["unchanged"] * 3
    with contextlib.closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(*) FROM session").fetchone() == (3,)
