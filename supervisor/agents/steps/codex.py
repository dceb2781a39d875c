"""The events of `codex exec --json`."""

import contextlib
import json
import re
import shlex

from supervisor.agents.events import dig
from supervisor.agents.steps.builder import Builder
from supervisor.agents.steps.tools import Call, describe, on_files
from supervisor.agents.steps.values import Event, content, objects, string

_SHELL = re.compile(r"(?:\S*/)?(?:ba|z)?sh -l?c ")
#: The time that shlex takes grows faster than its input.
_LONGEST_UNQUOTED = 20_000


def take(event: Event, steps: Builder) -> bool:
    kind = event.get("type")
    if kind in ("item.started", "item.updated", "item.completed") and isinstance(event.get("item"), dict):
        return _item(event["item"], kind == "item.completed", steps)
    if kind == "error" and event.keys() == {"type", "message"} and string(event, "message"):
        steps.error(_reason(event["message"]))
    elif kind == "turn.failed" and string(dig(event, "error", "message")):
        steps.closing_error(_reason(event["error"]["message"]))
    elif kind == "thread.started":
        steps.open_calls.clear()  # each process numbers its items from 0
    elif kind not in ("turn.started", "turn.completed"):
        return False
    return True


def _item(item: Event, is_complete: bool, steps: Builder) -> bool:
    kind, call_id = item.get("type"), string(item, "id")
    if kind in ("agent_message", "reasoning"):
        if is_complete:
            steps.words("said" if kind == "agent_message" else "thought", string(item, "text"))
    elif kind == "error":
        steps.error(_reason(string(item, "message")))
    elif call := _call(item, steps.root):
        steps.update(call_id, call)
        if is_complete:
            status = f"Exit code {item['exit_code']}" if item.get("exit_code") else ""
            parts = (string(item, "aggregated_output").rstrip(), content(dig(item, "result", "content")))
            result = "\n".join(filter(None, [*parts, string(item.get("error"), "message"), status]))
            failed = item.get("status") in ("failed", "declined") or bool(status or item.get("error"))
            steps.end(call_id, result, failed)
    else:
        return False
    return True


def _call(item: Event, root: str) -> Call | None:
    match item.get("type"):
        case "command_execution":
            return describe("bash", {"command": _script(string(item, "command"))}, root)
        case "file_change":
            changes = objects(item.get("changes"))
            kinds = {string(change, "kind") for change in changes}
            verb = "Write" if kinds == {"add"} else "Delete" if kinds == {"delete"} else "Edit"
            return on_files(verb, [string(change, "path") for change in changes], root)
        case "mcp_tool_call":
            return describe(f"{string(item, 'server')}__{string(item, 'tool')}", item.get("arguments"), root)
        case "web_search":
            return describe("web_search", {"query": string(item, "query")}, root)
        case "todo_list":
            return describe("write_todos", {"todos": item.get("items")}, root)
    return None


def _script(command: str) -> str:
    """What the model asked for, of a command that is shown as `bash -lc SCRIPT`."""
    if not (shell := _SHELL.match(command)):
        return command
    quoted = command[shell.end() :]
    with contextlib.suppress(ValueError):
        if len(quoted) <= _LONGEST_UNQUOTED and len(words := shlex.split(quoted)) == 1:
            return words[0]
    return quoted


def _reason(message: str) -> str:
    """An API's error comes as the JSON of its response."""
    try:
        return string(dig(json.loads(message), "error", "message")) or message
    except (ValueError, RecursionError):
        return message
