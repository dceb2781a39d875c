"""The events of `opencode run --format=json`. A tool call is told once, when it has ended."""

from supervisor.agents.events import dig
from supervisor.agents.mailbox import MESSAGE_HEADING
from supervisor.agents.steps.builder import Builder
from supervisor.agents.steps.tools import describe
from supervisor.agents.steps.values import Event, string


def take(event: Event, steps: Builder) -> bool:
    if "sessionID" not in event:
        return False
    kind, part = event.get("type"), event.get("part")
    if kind == "error" and (name := string(event.get("error"), "name")):
        data = dig(event, "error", "data")
        cause, status = string(data, "message") or name, dig(data, "statusCode")
        steps.error(f"API error {status}: {cause}" if status else cause)
    elif not isinstance(part, dict):
        return False
    elif kind in ("text", "reasoning"):
        steps.words("said" if kind == "text" else "thought", string(part, "text"))
    elif kind == "tool_use" and isinstance(part.get("state"), dict):
        _call(part, part["state"], steps)
    elif kind == "step_finish" and part.get("reason") in ("length", "content-filter", "error"):
        steps.error(f"The model's answer was cut short ({part['reason']})")
    else:
        return kind in ("step_start", "step_finish")
    return True


def _call(part: Event, state: Event, steps: Builder) -> None:
    # Its title for a call on a file is the path from the workspace's root, which no event names.
    path, title = string(dig(state, "input", "filePath")), string(state, "title")
    root = path.removesuffix(title) if title and path.endswith(f"/{title}") else ""
    steps.root = steps.root or (root if root != "/" else "")
    call_id, tool, status = string(part, "callID"), string(part, "tool"), dig(state, "metadata", "exit")
    steps.update(call_id, describe(tool, state.get("input"), steps.root))
    if state.get("status") in ("pending", "running"):
        return
    # Our plugin hands a message over at the end of a result.
    result, *messages = string(state, "error", "output").split(f"\n\n{MESSAGE_HEADING}\n")
    if tool == "todowrite" and not state.get("error"):
        result = ""  # it is the input again, as JSON
    if status:
        result = f"{result.rstrip()}\nExit code {status}"
    steps.end(call_id, result, state.get("status") == "error" or bool(status))
    for message in messages:
        steps.message(message)
