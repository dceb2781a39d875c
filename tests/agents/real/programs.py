"""What the tests need to know to make each program act."""

import json

from supervisor.journal.store import Journal
from tests.agents.model.server import Call

MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "gpt-5.5",
    "gemini": "gemini-2.5-pro",
    "opencode": "anthropic/claude-sonnet-4-5",
    "aider": "openai/gpt-4o",
}
ACP_PROGRAMS = {"gemini": ["gemini", "--acp", "--model=gemini-2.5-pro"], "opencode": ["opencode", "acp"]}
WITH_TOOLS = ("claude", "codex", "gemini", "opencode")


def agent(name):
    return {"preset": name, "model": MODELS[name]}


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def write(name, path, line="new"):
    """A call of the program's own tool for making a file."""
    return {
        "claude": Call("Write", {"file_path": path, "content": f"{line}\n"}),
        "codex": Call("apply_patch", patch(f"*** Add File: {path}", f"+{line}")),
        "gemini": Call("write_file", {"file_path": path, "content": f"{line}\n"}),
        "opencode": Call("write", {"filePath": path, "content": f"{line}\n"}),
    }[name]


def shell(name, command):
    return {
        "claude": Call("Bash", {"command": command}),
        "codex": Call("exec_command", {"cmd": command}),
        "gemini": Call("run_shell_command", {"command": command, "description": "Do"}),
        "opencode": Call("bash", {"command": command, "description": "Do"}),
    }[name]


def at_home(sandbox, name, content):
    path = sandbox.folder / "home" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def attempts(sandbox, name):
    journal = Journal(sandbox.repo / ".git/supervise")
    return journal.find_task(name)[1].attempts
