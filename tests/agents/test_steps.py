"""Logs as steps. tests/agents/real checks the usual events against the programs themselves."""

import copy
import json
import random

import msgspec
import pytest

from supervisor.agents.mailbox import MESSAGE_HEADING
from supervisor.agents.steps import Step, as_lines, steps_of
from tests.agents.events import (
    claude,
    claude_block,
    claude_call,
    claude_result,
    codex,
    gemini,
    gemini_delta,
    lines,
    opencode,
    opencode_call,
)


def error(title, text=""):
    return Step("notice", title, text, failed=True)


PYTEST = "/bin/bash -lc 'pytest -q'"
API_ERROR = json.dumps({"error": {"message": "No such luck"}})
CASES = {
    "claude: calls that end out of order": (
        [
            claude("system", subtype="init", cwd="/repo"),
            claude_block("assistant", "thinking", thinking="Hm."),
            claude_call("1", "Edit", file_path="/repo/src/app.py", old_string="a", new_string="b\nc"),
            claude_call("2", "Bash", command="cd src\npytest"),
            claude("tool_progress"),
            claude_result("2", [{"type": "text", "text": "\x1b[31m1 failed\x1b[0m"}], is_error=True),
            claude_result("1", "Updated."),
            claude_block("assistant", "text", text="Done."),
            claude("result", subtype="success", result="Done."),
        ],
        [
            Step("thought", text="Hm."),
            Step("tool", "Edit src/app.py", "-a\n+b\n+c\n\nUpdated."),
            Step("tool", "Run cd src …", "cd src\npytest\n\n1 failed", failed=True),
            Step("said", text="Done."),
        ],
    ),
    "claude: errors": (
        [
            claude("system", subtype="api_retry", error_status=429),
            claude("rate_limit_event", rate_limit_info={"status": "allowed"}),
            claude("rate_limit_event", rate_limit_info={"status": "rejected"}),
            claude("system", subtype="hook_response", hook_name="Stop", outcome="error", stderr="no jq"),
            claude_block("assistant", "text", text="Invalid key") | {"error": "authentication_failed"},
            claude("result", subtype="success", is_error=True, result="Invalid key"),
            claude("result", subtype="error_max_turns", errors=["Too many turns"]),
        ],
        [
            error("API error 429; trying again"),
            error("A rate limit was reached"),
            error("The hook Stop failed: no jq"),
            error("Invalid key"),
            error("Too many turns"),
        ],
    ),
    "claude: a log's end, a message and a tool of MCP": (
        [
            claude_result("gone", "<tool_use_error>No.</tool_use_error>", is_error=True),
            claude("user", message={"content": "Hurry"}),
            claude_call("1", "mcp__db__query", query="select 1", limit=[3]),
        ],
        [
            Step("tool", "An earlier tool call", "No.", failed=True),
            Step("notice", "Message to the agent: Hurry"),
            Step("tool", "db__query select 1", "query: select 1\nlimit: [3]"),
        ],
    ),
    "codex: work": (
        [
            {"type": "turn.started"},
            codex("started", "todo_list", "plan", items=[{"text": "Test", "completed": False}]),
            codex("started", "command_execution", command=PYTEST),
            codex("completed", "command_execution", command=PYTEST, aggregated_output="F\n", exit_code=1),
            codex("updated", "todo_list", "plan", items=[{"text": "Test", "completed": True}]),
            codex("completed", "file_change", changes=[{"path": it, "kind": "delete"} for it in "abcd"]),
            codex("completed", "mcp_tool_call", server="db", tool="drop", error={"message": "Locked"}),
            codex("completed", "agent_message", text="Done."),
            {"type": "turn.completed", "usage": {}},
        ],
        [
            Step("tool", "Update the plan", "[x] Test"),
            Step("tool", "Run pytest -q", "F\nExit code 1", failed=True),
            Step("tool", "Delete a, b, c and 1 more", "a\nb\nc\nd"),
            Step("tool", "db__drop", "Locked", failed=True),
            Step("said", text="Done."),
        ],
    ),
    "codex: a second process uses the same ids, and fails": (
        [
            codex("started", "command_execution", command="sleep 9"),
            {"type": "thread.started", "thread_id": "t"},
            codex("started", "web_search", query="retries"),
            {"type": "error", "message": API_ERROR},
            {"type": "turn.failed", "error": {"message": API_ERROR}},
        ],
        [
            Step("tool", "Run sleep 9"),
            Step("tool", "Search the web for retries", "query: retries"),
            error("No such luck"),
        ],
    ),
    "gemini": (
        [
            gemini("init", session_id="s"),
            gemini("message", role="user", content="Do it."),
            gemini_delta("I will "),
            "a warning",
            gemini_delta("look."),
            gemini("tool_use", tool_name="read_file", tool_id="1", parameters={"file_path": "a"}),
            gemini("tool_result", tool_id="1", status="error", output="Gone", error={"message": "Gone"}),
            gemini_delta("Oh."),
            gemini("error", severity="warning", message="Loop detected"),
            gemini("result", status="error", error={"message": "Quota\nWait a day."}, stats={}),
        ],
        [
            Step("notice", "The prompt", "Do it."),
            Step("said", text="I will look."),
            Step("output", text="a warning"),
            Step("tool", "Read a", "Gone", failed=True),
            Step("said", text="Oh."),
            Step("notice", "Loop detected"),
            error("Quota …", "Quota\nWait a day."),
        ],
    ),
    "opencode": (
        [
            opencode("step_start"),
            opencode_call("read", {"filePath": "/repo/a/b"}, title="a/b", output="b"),
            opencode_call("write", {"filePath": "/repo/c", "content": "c"}, "error", error="Denied"),
            opencode_call(
                "bash", {"command": "x"}, output=f"\n\n{MESSAGE_HEADING}\nHurry", metadata={"exit": 2}
            ),
            opencode("text", text="Done."),
            opencode("step_finish", reason="stop"),
            opencode("error") | {"error": {"name": "APIError", "data": {"message": "No", "statusCode": 400}}},
        ],
        [
            Step("tool", "Read a/b", "b"),
            Step("tool", "Write c", "+c\n\nDenied", failed=True),
            Step("tool", "Run x", "Exit code 2", failed=True),
            Step("notice", "Message to the agent: Hurry"),
            Step("said", text="Done."),
            error("API error 400: No"),
        ],
    ),
    "acp": (
        [
            *("[tool] read", "[tool] Edit b", "[denied] b (owned by web)", "[failed] Edit b"),
            *("[completed] Read a", "Done."),
        ],
        [
            Step("tool", "Read a"),
            Step("tool", "Edit b", failed=True),
            error("Denied: b (owned by web)"),
            Step("output", text="Done."),
        ],
    ),
}
PLAIN = lines(
    *("", "  indented ", "[failed] 3 tests", "[denied] entry", "{", '{"type": "res', "[1]", '{"a":' * 5_000),
    {"type": "error", "message": "of a logger", "level": 50},
    {"type": "result", "status": "success"},
    {"type": "user", "message": {"content": "of a chat"}},
    {"type": ["text"]},
    claude("system", subtype="new"),
    claude("system", subtype="status", error="unheard of"),
    claude_block("assistant", "new"),
    codex("completed", "new"),
    gemini("new"),
    opencode("new"),
)


@pytest.mark.parametrize("case", CASES)
def test_steps(case):
    events, expected = CASES[case]
    assert steps_of(lines(*events)) == expected


def test_a_plain_log_comes_back_as_it_is_in_steps_of_200_lines():
    log = (PLAIN * 30)[:401]
    steps = steps_of(iter(log))
    assert [(step.kind, step.text.count("\n") + 1) for step in steps] == [
        ("output", n) for n in (200, 200, 1)
    ]
    assert as_lines(steps) == log


@pytest.mark.parametrize(
    ("root", "shown"), [("/home/somebody/work/projects/shop", "src/app.py"), ("", "…/shop/src/app.py")]
)
def test_a_path_is_short_with_or_without_the_root(root, shown):
    event = codex(
        "completed", "file_change", changes=[{"path": "/home/somebody/work/projects/shop/src/app.py"}]
    )
    assert steps_of(lines(event), root)[0].title == f"Edit {shown}"


def test_a_terminal_gets_a_line_for_each_call_and_the_end_of_a_failure():
    steps = [
        Step("thought", text="First this.\nThen that."),
        Step("tool", "Read a", "all of a"),
        Step("tool", "Run make", "\n".join("12345678"), failed=True),
        Step("notice", "The prompt", "Do it."),
        error("Quota …", "Quota\nWait a day."),
        Step("said", text="Done.\nDetails."),
    ]
    assert as_lines(steps) == [
        *("~ First this. …", "• Read a", "✗ Run make", *(f"    {row}" for row in "…345678")),
        *("! The prompt", "✗ Quota …", "    Wait a day.", "Done.", "Details."),
    ]


EVENTS = [event for events, _ in CASES.values() for event in events]
JUNK = [
    None,
    True,
    7,
    1e999,
    "",
    "\ud800\x1b]0;x\x07\r\n\x9b",
    "x" * 500,
    "' \"",
    [],
    [[]],
    [{}],
    {},
    {"type": {}},
]


def damaged(rng, value):
    """The value, with one part of it at any depth missing or replaced."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(JUNK)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.2:
        del value[key]
    else:
        value[key] = damaged(rng, value[key])
    return value


@pytest.mark.parametrize("seed", range(20))
def test_any_log_gives_printable_steps_that_keep_their_places_as_it_grows(seed):
    rng = random.Random(seed)
    events = rng.choices(EVENTS, k=120)
    log = lines(*(json.dumps(damaged(rng, it)) if rng.random() < 0.6 else it for it in events))
    before = []
    for end in range(1, len(log) + 1):
        steps = steps_of(log[:end])
        assert [step.kind for step in steps[: len(before)]] == [step.kind for step in before]
        changed = [at for at, old in enumerate(before) if old != steps[at]]
        assert len(changed) <= 1
        for at in changed:
            assert steps[at].kind == "tool" or steps[at].text.startswith(before[at].text)
        before = steps
    assert msgspec.json.decode(msgspec.json.encode(steps), type=list[Step]) == steps
    assert all(step.title.isprintable() and len(step.title) <= 160 for step in steps)
    assert all(line.replace("\t", "").isprintable() for line in as_lines(steps))
    rest = iter(log)
    assert all(line in rest for line in as_lines(step for step in steps if step.kind == "output"))
