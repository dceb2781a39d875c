"""The user's commit hooks, which do not run on a task's commit, and the gate that takes their place."""

import os
import shlex
from pathlib import Path

from supervisor.git.command import Git
from supervisor.git.repository import Repository

_EVENTS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-merge")
#: Hooks look at what is staged, and a child may have left its work unstaged, or committed it.
_STAGE = 'git reset -q --soft "$SUPERVISE_BASE" && git add -A'


def skipped_hooks(repo: Repository) -> dict[str, Path | str]:
    """By event: the hook's file, or its command if the configuration defines it."""
    git = Git(repo.git.cwd, (), repo.git.environment)  # ours turn the hooks off
    folder = repo.root / git.text("rev-parse", "--git-path", "hooks")
    found: dict[str, Path | str] = {}
    rows = git.paths("config", "-z", "--get-regexp", r"^hook\..*\.(event|command)$", ok=(0, 1))
    settings = [row.partition("\n")[::2] for row in rows]
    for key, event in settings:
        if key.endswith(".event") and event in _EVENTS:
            found[event] = dict(settings).get(key.removesuffix("event") + "command", "")
    for event in _EVENTS:
        # husky makes a stub for every event, which runs the file of that name in the folder above.
        is_idle_stub = folder.name == "_" and not (folder.parent / event).exists()
        if os.access(folder / event, os.X_OK) and not is_idle_stub:
            found[event] = folder / event
    return found


def as_gate(repo: Repository, hook: Path | str) -> str:
    """How to have a pre-commit hook judge each task's work."""
    first, command = "", hook
    if isinstance(hook, Path):
        if not hook.is_relative_to(repo.root):
            command = shlex.quote(str(hook))
        if (repo.root / ".pre-commit-config.yaml").exists():
            command = "pre-commit run"
        elif hook.is_relative_to(repo.common_dir):  # a workspace has a .git of its own
            first, command = "commit a copy of it as scripts/pre-commit, and ", "scripts/pre-commit"
        elif hook.is_relative_to(repo.root):
            command = shlex.quote(f"./{hook.relative_to(repo.root)}")
    gate = f"{_STAGE} && {command}".replace("'", "''")
    return f"to make it a gate, {first}write in tasks.yaml: defaults: {{gates: ['{gate}']}}"
