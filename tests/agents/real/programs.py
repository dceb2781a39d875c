"""What the tests need to know to make each program act."""

import json

from supervisor.agents.steps import steps_of
from supervisor.journal.store import Journal
from tests.agents.model.server import Call, Say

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


def work(name, request):
    """The reply by which the program makes `a/new`, and then ends its turn."""
    if name == "aider":
        return Say("a/new\n```\n<<<<<<< SEARCH\n=======\nnew\n>>>>>>> REPLACE\n```\n")
    return Say("Done.") if request.results else shell(name, "echo new > a/new")


def one_task(sandbox, program, task=(), **keys):
    """Commits a tasks.yaml whose one task is for the program, and may change `a`."""
    agents = {"it": agent(program) if isinstance(program, str) else program}
    tasks = [{"id": "t", "owner": "a", "agent": "it", "prompt": "Do it.", "timeout": "2m", **dict(task)}]
    spec = json.dumps({"agents": agents, "tasks": tasks, **keys})
    sandbox.commit({"ownership.yaml": "owners: {a: {paths: [a]}}", "a/old": "old\n", "tasks.yaml": spec})


def subscribe(sandbox):
    """Gives Claude Code a subscription in place of its key."""
    del sandbox.env["ANTHROPIC_API_KEY"]
    login = {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 4102444800000}
    login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
    at_home(sandbox, ".claude/.credentials.json", {"claudeAiOauth": login})


def at_home(sandbox, name, content):
    path = sandbox.folder / "home" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def attempts(sandbox, name):
    journal = Journal(sandbox.repo / ".git/supervise")
    return journal.find_task(name)[1].attempts


def steps(sandbox, name):
    """Those of the task's last attempt. No event may be left as it was printed."""
    log = sandbox.repo / ".git/supervise" / attempts(sandbox, name)[-1].log
    found = steps_of(log.read_text().splitlines())
    printed = [line for step in found if step.kind == "output" for line in step.text.split("\n")]
    assert not [line for line in printed if line.startswith(('{"', "[tool]", "[completed]", "[failed]"))]
    return found
