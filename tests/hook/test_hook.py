import json
import os
import subprocess
import sys
import time

import pytest

from supervisor.hook import claims
from supervisor.hook.checkout import respelled
from supervisor.hook.claude import answer
from tests.harness import SUPERVISE

OWNERSHIP = "owners: {api: {paths: [api]}, core: {paths: [core]}}\nreserved: [api/lock]\ndiscard: ['*.tmp']\n"
OWNERSHIP += "merge: [core/index]\n"


def event(agent, name="PreToolUse", tool="Write", session="s", **given):
    fields = {"hook_event_name": name, "session_id": session, "tool_name": tool, "tool_input": given}
    return json.dumps(fields | ({"agent_id": agent} if agent else {})).encode()


def reason(output):
    return json.loads(output)["hookSpecificOutput"]["permissionDecisionReason"] if output else None


@pytest.fixture
def call(sandbox, monkeypatch):
    sandbox.commit({"ownership.yaml": OWNERSHIP, ".gitignore": "*.log\n", "api/a": "", "core/deep/a.log": ""})
    monkeypatch.setattr(os, "environ", sandbox.env)
    return lambda *args, **given: reason(answer(event(*args, **given), str(sandbox.repo)))


@pytest.fixture
def write(call):
    return lambda agent, path, **more: call(agent, file_path=str(path), **more)


def test_the_first_write_claims_until_the_stop(call, write):
    assert write("one", "api/a") is None
    assert write("one", "api/new/b") is None
    assert "owned by core. You hold api: you may write its paths (api)" in write("one", "core/a")
    assert "another sub-agent holds" in write("two", "api/a")
    assert "another sub-agent holds" in call("two", tool="NotebookEdit", notebook_path="api/n.ipynb")
    assert write(None, "api/a") is None
    call("one", "SubagentStop")
    assert write("two", "api/a") is None


def test_what_no_sub_agent_may_change(call, write):
    assert "reserved" in write("one", "api/lock")
    assert "has no owner" in write("one", "README")
    assert "configuration" in write("one", "ownership.yaml")
    assert "configuration" in write("one", ".claude/settings.local.json")
    assert "git's own" in write("one", ".git/config")
    assert "`git commit`" in call("one", tool="Bash", command="ls && git commit")
    assert call("one", tool="Bash", command="git status") is None
    assert call(None, tool="Bash", command="git commit") is None
    assert write("one", "core/a") is None  # the denials claimed nothing


def test_outside_ignored_merged_and_discarded_paths_pass_and_claim_nothing(sandbox, write):
    for path in (sandbox.outside / "a", "core/x.log", "x.tmp", "core/index", "api/a"):
        assert write("one", path) is None
    sandbox.git("add", "-f", "core/deep/a.log")
    assert "owned by core" in write("one", "core/deep/a.log")


def test_links_and_dots_are_resolved(sandbox, write):
    (sandbox.repo / "api/link").symlink_to("../core/deep")
    (sandbox.outside / "in").symlink_to(sandbox.repo)
    assert write("one", "api/a") is None
    for path in ("api/../core/a", "api/link/a", "api/link/../a", sandbox.outside / "in/core/a"):
        assert "owned by core" in write("one", path)


def test_a_linked_worktree_has_claims_of_its_own(sandbox, write):
    sandbox.git("worktree", "add", "-q", ".claude/worktrees/w")
    assert write("one", "api/a") is None
    assert write("two", ".claude/worktrees/w/api/a") is None
    assert "owned by core" in write("two", ".claude/worktrees/w/core/a")


def test_a_claim_ends_with_its_session_or_after_silence(call, write, monkeypatch):
    write("one", "api/a")
    call(None, "SessionEnd", session="other")
    assert write("two", "api/a", session="other")
    call(None, "SessionEnd")
    assert write("two", "api/a") is None
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + 0.9 * claims.LEASE_SECONDS)
    call("two", tool="Read")
    monkeypatch.setattr(time, "time", lambda: start + 1.8 * claims.LEASE_SECONDS)
    assert write("three", "api/a")
    monkeypatch.setattr(time, "time", lambda: start + 2 * claims.LEASE_SECONDS)
    assert write("three", "api/a") is None


def test_an_edit_to_the_ownership_counts_at_once(sandbox, write):
    assert write("one", "api/lock")
    path = sandbox.repo / "ownership.yaml"
    before = path.stat()
    path.write_text(OWNERSHIP.replace("lock", "lack"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert write("one", "api/lock") is None
    cache = sandbox.repo / ".git/supervise/hook/ownership.cache"
    cache.write_bytes(cache.read_bytes()[:-9])
    assert "reserved" in write("one", "api/lack")


def test_a_failure_denies_only_a_sub_agents_write(sandbox, call, write):
    assert "cannot be judged" in call("one", tool="Write")
    sandbox.write({"ownership.yaml": "owners: {api: {pathz: [api]}}"})
    assert "ownership.yaml:1" in write("one", "api/a")
    assert call("one", tool="Read") is None
    assert write(None, "ownership.yaml") is None


def test_without_an_ownership_file_the_proposal_applies(sandbox, write):
    (sandbox.repo / "ownership.yaml").unlink()
    sandbox.commit({f"{name}/pyproject.toml": f"[project]\nname = '{name}'" for name in ("api", "core")})
    assert write("one", "api/a") is None
    assert "owned by core" in write("one", "core/a")


def test_of_parallel_calls_one_wins(sandbox, call):
    argv = [SUPERVISE, "-C", sandbox.repo, "hook", "claude"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    hooks = [subprocess.Popen(argv, cwd=sandbox.outside, env=sandbox.env, **pipes) for _ in range(6)]
    for number, hook in enumerate(hooks):
        hook.stdin.write(event(f"agent{number}", file_path="api/a"))
    for hook in hooks:
        hook.stdin.close()
    reasons = [reason(hook.stdout.read()) for hook in hooks]
    assert [hook.wait() for hook in hooks] == [0] * 6
    assert reasons.count(None) == 1
    assert sum("another sub-agent holds" in text for text in filter(None, reasons)) == 5


def test_a_repeated_write_loads_nothing_heavy(sandbox, write):
    write("one", "api/a")
    argv = [sys.executable, "-X", "importtime", SUPERVISE, "hook", "claude"]
    data = event("one", file_path="api/a")
    done = subprocess.run(argv, input=data, cwd=sandbox.repo, env=sandbox.env, capture_output=True)
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert (done.returncode, done.stdout) == (0, b"")
    assert "boundary.verdict" in loaded
    assert not loaded & {"typer", "msgspec", "yaml", "subprocess"}


def test_bad_input_is_reported_without_blocking(sandbox):
    assert "the hook failed" in sandbox.supervise("hook", "claude", expect=1).err
    assert "no hook for 'vim'" in sandbox.supervise("hook", "vim", expect=2).err


def test_another_spelling_of_the_checkout_is_the_checkout(tmp_path):
    (tmp_path / "Shop").mkdir()
    (tmp_path / "other").mkdir()
    if not (tmp_path / "shop").exists():  # stands in for a disk that ignores case
        (tmp_path / "shop").symlink_to("Shop")
    assert respelled(f"{tmp_path}/shop/api/x", f"{tmp_path}/Shop") == f"{tmp_path}/Shop/api/x"
    assert respelled(f"{tmp_path}/other/x", f"{tmp_path}/Shop") == f"{tmp_path}/other/x"
