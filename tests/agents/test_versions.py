"""`doctor` compares the programs on PATH with the tested versions."""

import os
import shutil

import pytest

from supervisor.agents import claude, codex
from supervisor.agents.registry import PRESETS
from supervisor.doctor import versions
from tests.harness import PROJECT, sealed_environment


def install(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


def test_doctor_warns_of_each_program_that_is_not_the_tested_one(sandbox):
    sandbox.commit({"a": "a"})
    install(
        sandbox.outside,
        claude=f"echo '{claude.TESTED} (Claude Code)'",
        codex="echo 'needs node 1.2.3' >&2; echo codex-cli 0.99.0",
        gemini="echo 10.0.0-nightly.1",
        opencode="printf 'local \\377'",
        aider="echo No module named aider >&2; exit 1",
    )
    sandbox.env["PATH"] = f"{sandbox.outside}:{sandbox.env['PATH']}"
    rows = sandbox.supervise("doctor", "--quick", "--json").json["findings"]
    older, newer, odd, broken = (row for row in rows if (row["topic"], row["level"]) == ("agents", "warning"))
    assert older["text"] == f"codex 0.99.0 is older than the tested version, {codex.TESTED}"
    assert older["hint"].endswith(f"npm install -g @openai/codex@{codex.TESTED}")
    assert newer["text"].startswith("gemini 10.0.0-nightly.1 is newer")
    assert odd["text"].endswith("`opencode --version` named none")
    assert broken["text"].endswith("`aider --version` failed: No module named aider")


@pytest.mark.parametrize(
    ("script", "warning"), [("#!/bin/sh\nsleep 600", "gave no answer"), ("#!/gone", "could not start")]
)
def test_a_program_that_hangs_or_cannot_start_is_a_warning(tmp_path, monkeypatch, script, warning):
    (tmp_path / "claude").write_text(script)
    (tmp_path / "claude").chmod(0o755)
    (tmp_path / "sleep").symlink_to(shutil.which("sleep"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(versions, "PATIENCE_SECONDS", 0.2)
    assert warning in versions.version_warning(claude, tmp_path)


def test_the_tests_find_none_of_the_developers_agent_programs(tmp_path, monkeypatch):
    install(tmp_path, claude="true", neighbour="true")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    path = sealed_environment(tmp_path / "home")["PATH"]
    assert shutil.which("neighbour", path=path) and not shutil.which("claude", path=path)


def test_the_manual_gives_the_tested_versions():
    manual = (PROJECT / "docs/reference/agents.md").read_text()
    assert all(f"`{preset.INSTALL}` | {preset.TESTED} |" in manual for preset in PRESETS.values())
