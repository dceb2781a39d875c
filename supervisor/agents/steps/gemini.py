"""The events of `gemini --output-format=stream-json`."""

from supervisor.agents.steps.builder import Builder
from supervisor.agents.steps.tools import describe
from supervisor.agents.steps.values import Event, string


def take(event: Event, steps: Builder) -> bool:
    if "timestamp" not in event:
        return False
    kind, text, error = event.get("type"), string(event, "content"), string(event.get("error"), "message")
    if kind == "message" and event.get("role") == "assistant" and isinstance(event.get("content"), str):
        if event.get("delta"):
            steps.delta(text)
        else:
            steps.words("said", text)
    elif kind == "message" and event.get("role") == "user" and text:
        steps.prompt(text)
    elif kind == "tool_use" and "tool_id" in event:
        call = describe(string(event, "tool_name"), event.get("parameters"), steps.root)
        steps.begin(string(event, "tool_id"), call)
    elif kind == "tool_result" and "tool_id" in event:
        output = string(event, "output")
        result = output if output.startswith(error) else f"{output}\n{error}"
        steps.end(string(event, "tool_id"), result, event.get("status") != "success")
    elif kind == "error" and event.get("severity") in ("warning", "error") and string(event, "message"):
        steps.notice(event["message"], failed=event["severity"] == "error")
    elif kind == "result" and event.get("status") == "error" and (error or "stats" in event):
        steps.closing_error(error)
    elif kind == "result":
        return event.get("status") == "success" and "stats" in event
    else:
        return kind == "init" and "session_id" in event
    return True
