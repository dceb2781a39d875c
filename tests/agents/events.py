"""Events as the real programs print them, less the fields that nothing reads."""

import json


def lines(*events):
    return [event if isinstance(event, str) else json.dumps(event) for event in events]


def claude(kind, **fields):
    return {"type": kind, "session_id": "s", **fields}


def claude_block(role, kind, **fields):
    return claude(role, message={"role": role, "content": [{"type": kind, **fields}]})


def claude_call(call, name, **arguments):
    return claude_block("assistant", "tool_use", id=call, name=name, input=arguments)


def claude_result(call, content, is_error=False):
    return claude_block("user", "tool_result", tool_use_id=call, content=content, is_error=is_error)


def codex(stage, kind, call="item_0", **fields):
    return {"type": f"item.{stage}", "item": {"id": call, "type": kind, **fields}}


def gemini(kind, **fields):
    return {"type": kind, "timestamp": "2026-01-01T00:00:00.000Z", **fields}


def gemini_delta(text):
    return gemini("message", role="assistant", content=text, delta=True)


def opencode(kind, **part):
    return {"type": kind, "timestamp": 1, "sessionID": "ses_1", "part": part}


def opencode_call(tool, arguments, status="completed", **state):
    return opencode("tool_use", tool=tool, callID="c", state={"status": status, "input": arguments, **state})
