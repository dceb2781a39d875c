"""Whether a sub-agent may write a file, and what to tell it if not."""

import os

from boundary.territory import OWNERSHIP_FILE, TASKS_FILE, Territory
from boundary.verdict import Change, Scope, explain, judge
from supervisor.hook.checkout import Checkout, below, find_checkout, respelled
from supervisor.hook.claims import Claims
from supervisor.hook.policy import current_ownership

# Claude Code's settings could switch the hook off.
_CONFIG = (OWNERSHIP_FILE, TASKS_FILE, ".claude/settings.json", ".claude/settings.local.json")
_HAND_OVER = "Describe the change in your final message, so that the main conversation can make it."


def judge_write(path: str, project: Checkout, claims: Claims) -> str | None:
    """Why a sub-agent may not write this path, or None. A write that passes claims its owner."""
    # A program may fold '..' before following links or after, so both readings must pass.
    for target in dict.fromkeys(map(os.path.realpath, (os.path.normpath(path), path))):
        if reason := _judge_target(respelled(target, project.root), project, claims):
            return reason
    return None


def _judge_target(target: str, project: Checkout, claims: Claims) -> str | None:
    checkout = find_checkout(target)
    if checkout is None or checkout.common_dir != project.common_dir:  # not a linked worktree either
        checkout = project
    path = os.path.relpath(target, checkout.root)
    inside = below(target, checkout.root)
    if below(target, project.common_dir) or (inside and ".git" in path.lower().split("/")):
        return f"{path} is one of git's own files. You may read it. {_HAND_OVER}"
    if not inside:
        claims.renew()
        return None

    ownership = current_ownership(checkout)
    # With no scope, the verdict names the owner that the write needs, or the rule that bars everyone.
    violations = judge([Change(path, "modified")], Scope(), ownership, _CONFIG).violations
    held = claims.held()
    if not violations:
        claims.renew()
        return None
    _, _, owner, rule = violations[0]
    own = held is not None and owner == held
    if not own and rule != "config" and _is_ignored(checkout, path):
        claims.renew()
        return None
    if owner is not None:
        held = claims.take(checkout.root, owner)
        if held == owner:
            return None
        if held is None:
            return (
                f"{path} is owned by {owner}, which another sub-agent holds until it stops. "
                f"You may read it, or work on an owner that nobody holds. {_HAND_OVER}"
            )
    claims.renew()
    why = explain(rule, owner)
    return f"{path} {why if rule == 'unowned' else f'is {why}'}. {_allowed(held, ownership)} {_HAND_OVER}"


def _allowed(held: str | None, ownership: Territory) -> str:
    if held is None or held not in ownership.paths:
        return "You may read it. `supervise who PATH` shows a path's owner."
    paths = ownership.paths[held]
    listed = ", ".join(map(str, paths[:8])) + (", ..." if len(paths) > 8 else "")
    return f"You hold {held}: you may write its paths ({listed}) and read anything."


def _is_ignored(checkout: Checkout, path: str) -> bool:
    from pathlib import Path

    from supervisor.git.command import Git, GitError
    from supervisor.git.ignore_rules import check_ignore

    try:
        return bool(check_ignore(Git(Path(checkout.root)), [path]))
    except GitError:  # as for a path inside a submodule, which is then judged like any other
        return False
