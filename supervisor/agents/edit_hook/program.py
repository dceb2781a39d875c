"""The hook itself: one tool call on standard input, and a decision or nothing on standard output."""

import json
import os
import sys

from supervisor.agents.edit_hook import DENIED
from supervisor.agents.edit_hook.approving import approves
from supervisor.agents.edit_hook.calls import edits_of
from supervisor.agents.edit_hook.judging import objection
from supervisor.agents.edit_hook.rules import Rules

RULES_FILE, DENIALS_FILE = "rules.json", "denials"


def main(folder: str) -> None:
    event = json.loads(sys.stdin.buffer.read())
    with open(os.path.join(folder, RULES_FILE), encoding="ascii") as file:
        rules = Rules.decode(file.read())
    if event.get("hook_event_name") == "PermissionRequest":
        if approves(rules, event):
            approval = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
            json.dump({"hookSpecificOutput": approval}, sys.stdout)
        return
    edits = edits_of(event["tool_input"], event.get("cwd") or rules.root)
    denied = dict(filter(None, (objection(rules, edit) for edit in edits)))
    if not denied:
        return
    with open(os.path.join(folder, DENIALS_FILE), "a", encoding="ascii") as file:
        file.write(json.dumps(denied) + "\n")
    reason = _reason(denied, rules.root)
    if event.get("hook_event_name") == "BeforeTool":  # Gemini CLI
        json.dump({"decision": "deny", "reason": reason}, sys.stdout)
    else:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}, sys.stdout)


def _reason(denied: dict[str, str], root: str) -> str:
    paths = ", ".join(f"{path} ({why})" for path, why in denied.items())
    text = f"{DENIED}you may not change {paths}. Nothing of this call was applied."
    if any(map(os.path.isabs, denied)):
        text += f" Your own copy is {root}: make the edit there."
    if not all(map(os.path.isabs, denied)):
        text += (
            " One change outside your scope, by any means, gets all of your work rejected. Stay within the"
            " scope that your prompt gives; if the task needs more, use `supervise ask`. Throwaway files"
            " belong in the temporary folder."
        )
    return text.encode(errors="backslashreplace").decode()
