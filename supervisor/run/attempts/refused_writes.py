"""A preset's work is half done if its own program refused a write that the task was allowed."""

import os

from boundary.verdict import Change, judge
from boundary.words import abridged
from supervisor.agents.edit_hook.rules import Rules
from supervisor.agents.writes import Refusal, Writes
from supervisor.errors import SuperviseError
from supervisor.git.command import Git
from supervisor.git.ignore_rules import check_ignore
from supervisor.journal import causes


def unmade_writes(git: Git, rules: Rules, writes: Writes, changed: list[str]) -> causes.GaveUp | None:
    """Why the work must not land, or count as needing no change."""
    refusals = writes.refusals([rules.root, os.path.realpath(rules.root)])
    if missing := [it for it in refusals if _would_land(git, rules, it.path) and not _is_made(it, changed)]:
        paths = abridged((it.path for it in missing), 3)
        # No retry: one that went on from this work, and left the path alone, would land half of it.
        return causes.GaveUp(f"its program refused to write {paths}: {writes.barrier or missing[0].why}")
    if writes.barrier and not changed:
        return causes.GaveUp(f"it changed nothing, and may not have been able to: {writes.barrier}")
    return None


def _would_land(git: Git, rules: Rules, path: str) -> bool:
    verdict = judge([Change(path, "modified")], rules.scope, rules.ownership, rules.config_files)
    if verdict.violations or verdict.discarded or ".git" in path.split("/"):
        return False
    try:
        return not check_ignore(git, [path, f"{path}/"])  # it may be a folder that the checkout lacks
    except SuperviseError:  # as for a path inside a submodule
        return True


def _is_made(refusal: Refusal, changed: list[str]) -> bool:
    """Whether the path changed by a means that its program does not tell of, such as a script."""
    return not refusal.follows_write and any(f"{path}/".startswith(f"{refusal.path}/") for path in changed)
