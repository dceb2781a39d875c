"""Output that the real program gives only now and then. tests/agents/real covers the usual."""

import json

import pytest

from supervisor.agents import claude
from supervisor.agents.protocol import Options, Outcome, Site

WORKING = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Working."}]}}
DONE = {"type": "result", "subtype": "success", "is_error": False, "result": "Done.\nDetails."}
RETRY = {"type": "system", "subtype": "api_retry", "error_status": 429}
CASES = {
    "success": ([WORKING, DONE], 0, Outcome(None, "Done.")),
    "API error called success": (
        [DONE | {"is_error": True, "api_error_status": 401, "result": "Invalid key"}],
        1,
        Outcome("API error 401: Invalid key", None),
    ),
    "out of turns": (
        [{"type": "result", "subtype": "error_max_turns", "errors": ["Too many turns"]}],
        0,
        Outcome("Too many turns", None),
    ),
    "no result": ([WORKING, '{"type": "res'], 0, Outcome("ended without a result", "Working.")),
    "went on after a result": ([DONE, WORKING], 0, Outcome("ended without a result", "Working.")),
    "killed while retrying": (
        [RETRY],
        -9,
        Outcome("was killed by SIGKILL: while retrying after API error 429", None),
    ),
    "plain words": (["unknown option", ""], 1, Outcome("exited with status 1: unknown option", None)),
    "odd shapes": (
        ["[1]", "[" * 100_000, {"type": "assistant", "message": 3}, DONE | {"permission_denials": 7}],
        0,
        Outcome(None, "Done."),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_outcome(case, tmp_path):
    events, status, expected = CASES[case]
    transcript = claude.transcript(Options(), Site(tmp_path, tmp_path, tmp_path / "prompt", {}, ()))
    for event in events:
        transcript.feed(event if isinstance(event, str) else json.dumps(event))
    assert transcript.outcome(status) == expected


@pytest.mark.parametrize(
    ("tools", "shut_out"), [(None, False), (["Read"], True), (["mcp__db__query"], False)]
)
def test_mcp_servers_are_shut_out_by_a_list_that_names_none(tools, shut_out, tmp_path):
    site = Site(tmp_path, tmp_path, tmp_path / "prompt", {}, ())
    assert ("--strict-mcp-config" in claude.launch(Options(tools=tools), site).argv) == shut_out
