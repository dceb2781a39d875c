"""Claude Code's hook protocol: an event in, a denial or nothing out."""

import json
import os

_PATH_KEYS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_SHELLS = ("Bash", "Monitor")


def answer(data: bytes, project: str) -> str:
    """The hook's output for one event. Whatever fails while a write is judged denies that write."""
    event = json.loads(data)
    if not isinstance(event, dict) or "hook_event_name" not in event:
        raise ValueError("the input is not a Claude Code hook event")
    name, agent, session = event["hook_event_name"], event.get("agent_id"), str(event.get("session_id"))
    if not agent and name != "SessionEnd":
        return ""

    from supervisor.hook.checkout import find_checkout
    from supervisor.hook.claims import Claims

    tool = event.get("tool_name") if name == "PreToolUse" else None
    reason = None
    try:
        if not os.path.isdir(project):
            raise NotADirectoryError(f"{project} is not a directory")
        checkout = find_checkout(project)
        if checkout is None:
            return ""
        claims = Claims(checkout.state_dir, session, str(agent))
        if name == "SessionEnd":
            claims.release_session()
        elif name == "SubagentStop":
            claims.release()
        elif tool in _PATH_KEYS:
            from supervisor.hook.writes import judge_write

            path = os.path.expanduser(event["tool_input"][_PATH_KEYS[tool]])
            reason = judge_write(os.path.join(event.get("cwd") or project, path), checkout, claims)
        else:
            if tool in _SHELLS:
                from supervisor.hook.gitcommands import judge_command

                reason = judge_command(event["tool_input"].get("command", ""))
            if reason is None:
                claims.renew()
    except Exception as error:
        if tool not in _PATH_KEYS and tool not in _SHELLS:
            raise
        reason = (
            f"this call cannot be judged: {str(error).rstrip('.')} ({type(error).__name__}). "
            "You may still read files. Stop, and report this to the main conversation, which can mend it."
        )
    if reason is None:
        return ""
    decision = {"permissionDecision": "deny", "permissionDecisionReason": f"supervise: {reason}"}
    return json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}) + "\n"
