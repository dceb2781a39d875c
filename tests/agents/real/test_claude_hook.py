"""The installed hook, with the real program and its real sub-agents."""

import json
import subprocess

from tests.agents.model.server import Call, Say
from tests.harness import wait_until


def test_sub_agents_keep_to_their_owners(sandbox, model):
    sandbox.supervise("hook", "claude", "--install")
    base = sandbox.commit({"ownership.yaml": "owners: {api: {paths: [api]}, core: {paths: [core]}}"})
    claims = sandbox.repo / ".git/supervise/hook/claims.json"

    def write(path):
        return Call("Write", {"file_path": str(sandbox.repo / path), "content": "x"})

    def spawn(name):
        return Call("Agent", {"description": name, "prompt": name, "subagent_type": "general-purpose"})

    scripts = {
        "main": [spawn("first"), write("README")],
        "first": [write("api/a"), write("core/b"), Call("Bash", {"command": "ls && git add -A"})],
    }
    seen, held = {}, []

    def script(request):
        seen[request.prompt] = request.results
        steps = scripts[request.prompt][len(request.results) :]
        if request.prompt == "first" and not steps:
            held.extend(claim[1] for claim in json.loads(claims.read_text()).values())
        if request.prompt == "main" and not steps:  # before SessionEnd could release it
            wait_until(lambda: held and claims.read_text() == "{}", 30)
        return steps[0] if steps else Say("Done.")

    model.script = script
    tools = "Write,Bash,Agent"
    argv = ["claude", "-p", "--permission-mode", "acceptEdits", "--tools", tools, "--allowedTools", tools]
    subprocess.run(
        [*sandbox.prefix, *argv], input=b"main", cwd=sandbox.repo, env=sandbox.env, timeout=120, check=True
    )
    assert held == ["api"]
    assert "core/b is owned by core. You hold api" in seen["first"][1]
    assert "`git add` can change" in seen["first"][2]
    assert sandbox.git("status", "--porcelain", "-uall") == "?? README\n?? api/a"
    assert sandbox.git("rev-parse", "HEAD") == base
