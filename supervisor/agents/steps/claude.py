"""The events of `claude --output-format=stream-json`."""

from supervisor.agents.events import dig
from supervisor.agents.steps.builder import Builder
from supervisor.agents.steps.tools import describe
from supervisor.agents.steps.values import Event, content, objects, string

#: What a `stream_event` holds in pieces follows as a whole message.
_BOOKKEEPING = ("stream_event", "tool_progress", "tool_use_summary", "rate_limit_event", "auth_status")
_SYSTEM_BOOKKEEPING = (
    *("init", "status", "thinking_tokens", "session_state_changed"),
    *("hook_started", "hook_progress", "hook_response", "task_started", "task_progress"),
)
_RESULT_KEYS = {"session_id", "result", "errors", "is_error"}
_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "image", "document")


def take(event: Event, steps: Builder) -> bool:
    kind, subtype = string(event, "type"), string(event, "subtype")
    if kind in ("assistant", "user"):
        return _message(event, steps)
    if kind == "result" and subtype.startswith(("success", "error")):
        return bool(event.keys() & _RESULT_KEYS) and _result(event, steps)
    if "session_id" not in event:
        return False
    if kind == "system" and subtype not in _SYSTEM_BOOKKEEPING:
        return _system(event, steps)
    if kind != "system" and kind not in _BOOKKEEPING:
        return False
    if event.get("error") or event.get("compact_error") or dig(event, "event", "error"):
        return False
    if dig(event, "rate_limit_info", "status") == "rejected":
        steps.error("A rate limit was reached")
    elif event.get("outcome") == "error":
        steps.error(f"The hook {string(event, 'hook_name')} failed: {string(event, 'stderr', 'output')}")
    elif subtype == "init":
        steps.root = string(event, "cwd") or steps.root
    return True


def _message(event: Event, steps: Builder) -> bool:
    body = dig(event, "message", "content")
    blocks = [{"type": "text", "text": body}] if string(body) and "session_id" in event else objects(body)
    if not blocks or any(block.get("type") not in _BLOCKS for block in blocks):
        return False
    for block in blocks:
        if block["type"] == "tool_use":
            steps.begin(string(block, "id"), describe(string(block, "name"), block.get("input"), steps.root))
        elif block["type"] == "tool_result":
            result = content(block.get("content"))
            result = result.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            steps.end(string(block, "tool_use_id"), result, bool(block.get("is_error")))
        elif block["type"] in ("thinking", "redacted_thinking"):
            steps.words("thought", string(block, "thinking"))
        elif event["type"] == "user":
            steps.message(content([block]))
        elif event.get("error"):
            steps.error(content([block]))
        else:
            steps.words("said", string(block, "text"))
    return True


def _result(event: Event, steps: Builder) -> bool:
    if event.get("is_error") or event["subtype"] != "success":  # API errors say 'success'
        errors = event["errors"] if isinstance(event.get("errors"), list) else []
        told = "\n".join(filter(None, map(string, [event.get("result"), *errors])))
        steps.closing_error(told or f"The agent reported an error ({event['subtype']})")
    else:
        steps.closing_words(string(event, "result"))
    return True


def _system(event: Event, steps: Builder) -> bool:
    subtype, told = event.get("subtype"), string(event, "message", "content", "text", "summary")
    if subtype == "api_retry":
        status = event.get("error_status") or "without a response"
        steps.error(f"API error {status}; trying again")
    elif subtype == "compact_boundary":
        steps.notice("The conversation was compacted")
    elif subtype == "permission_denied":
        if string(event, "tool_use_id") not in steps.open_calls:  # else the call's result says so
            steps.error(told or f"Permission denied: {string(event, 'tool_name')}")
    elif told and not event.get("error"):
        steps.notice(told, failed=event.get("status") == "failed" or event.get("level") == "error")
    else:
        return False
    return True
