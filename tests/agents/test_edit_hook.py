"""What the presets' hook denies, run as the programs run it. tests/agents/real shows that they do."""

import json
import subprocess

import pytest

from boundary.ownership_file import parse_ownership
from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.agents.edit_hook import setup
from supervisor.agents.edit_hook.rules import Rules
from tests.agents.real.programs import patch

OWNERSHIP = b"""
owners: {api: {paths: [api]}, web: {paths: [web]}}
reserved: [package.json, api/package.json]
discard: [package-lock.json]
merge: [CHANGELOG.md]
"""
SCOPE = Scope(("api",), protect=(Pattern.parse("api/frozen"),), allow=(Pattern.parse("package.json"),))
FILES = ("api/a", "web/w", "web/x", "web/y", "web/tracked.log")


class Hook:
    def __init__(self, sandbox):
        self.box = sandbox
        sandbox.commit(dict.fromkeys(FILES, "old\n"))
        sandbox.sh("ln -s ../web api/link; ln -s ../api web/link; ln -s ../web/w api/file-link")
        base = sandbox.commit({".gitignore": "*.log\ncache/\n"})
        others, ownership = sandbox.folder / "workspaces", parse_ownership(OWNERSHIP)
        (scratch := others / "scratch").mkdir(parents=True)
        rules = Rules(
            str(sandbox.repo), base, SCOPE, ownership, ["ownership.yaml"], [str(others)], [str(scratch)]
        )
        self.script = setup.install(rules, scratch / "hook", scratch)

    def call(self, text):
        environment = self.box.env | {setup.VARIABLE: str(self.script)}
        argv = ["sh", "-c", setup.COMMAND]
        return subprocess.run(argv, input=text, env=environment, capture_output=True, text=True, check=True)

    def reason(self, **arguments):
        """Why a call with these arguments is denied. Empty if it is not."""
        out = self.call(json.dumps({"cwd": str(self.box.repo), "tool_input": arguments})).stdout
        return out and json.loads(out)["hookSpecificOutput"]["permissionDecisionReason"]

    @property
    def notes(self):
        return list(setup.notes(self.script))


@pytest.fixture
def hook(sandbox):
    return Hook(sandbox)


def test_what_the_verdict_would_accept_passes(hook):
    in_scope = ("api/new/file", "web/link/a", "package.json", "CHANGELOG.md", "package-lock.json")
    unseen = ("web/cache/x", "web/debug.log", "../outside/notes", "../workspaces/scratch/notes")
    assert [path for path in (*in_scope, *unseen) if hook.reason(file_path=path)] == []
    assert hook.notes == []


def test_what_the_verdict_would_reject_is_denied_with_the_reason(hook):
    reasons = {
        "api/../web/w": "web/w (owned by web)",
        "api/link/new": "web/new (owned by web)",
        "web/tracked.log": "web/tracked.log (owned by web)",
        "api/package.json": "(reserved for the supervisor)",
        "api/frozen/x": "(protected by the task)",
        "ownership.yaml": "(the supervisor's own configuration)",
        ":(glob)$(é)\n*": "(has no owner)",
        "../workspaces/2/api/a": "(in another copy of the repository)",
    }
    for path, why in reasons.items():
        assert why in hook.reason(file_path=path)
    (note,) = hook.notes
    assert note.startswith("it was denied 8 edits outside its scope: web/w (owned by web), web/new")


def test_each_path_of_a_patch_is_judged(hook):
    assert "web/w" in hook.reason(command=patch("*** Add File: api/b", "+b", "*** Delete File: web/w"))
    assert "web/w" in hook.reason(patchText=patch("*** Update File: api/file-link", "@@", "-old", "+new"))
    assert not hook.reason(command=patch("*** Delete File: api/file-link"))
    assert not hook.reason(command=patch("*** Add File: api/b", "+*** Delete File: web/w"))


def test_a_stray_that_is_already_there_may_be_undone(hook, sandbox):
    sandbox.commit({"web/y": "committed by the child\n"})
    sandbox.sh("echo new > web/w; rm web/x; mkdir web/new; echo new > web/new/file")
    assert not hook.reason(file_path="web/w", old_string="new", new_string="old")
    assert not hook.reason(file_path="web/x") and not hook.reason(file_path="web/y")
    assert not hook.reason(command=patch("*** Delete File: web/new/file"))
    assert hook.reason(file_path="web/new/another")
    sandbox.write({"web/w": "old\n"})
    assert hook.reason(file_path="web/w")


@pytest.mark.parametrize("fault", ["input", "repository", "script"])
def test_a_hook_that_breaks_denies_nothing(hook, sandbox, fault):
    if fault == "repository":
        sandbox.sh("rm -rf .git")
    elif fault == "script":
        hook.script.unlink()
    event = {"tool_input": 7 if fault == "input" else {"file_path": "web/w"}}
    assert hook.call(json.dumps(event)).stdout == ""
    assert fault == "script" or "only the verdict judged them" in hook.notes[0]
