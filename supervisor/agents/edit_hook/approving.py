"""Answering Claude Code when it wants approval for a file that it calls sensitive, such as `.npmrc`."""

import os
from typing import Any

from supervisor.agents.edit_hook.calls import edits_of
from supervisor.agents.edit_hook.judging import objection, path_in_workspace
from supervisor.agents.edit_hook.rules import Rules

#: With these a child could change its own permissions as it runs.
_SETTINGS = ([".claude", "settings.json"], [".claude", "settings.local.json"])


def approves(rules: Rules, event: dict[str, Any]) -> bool:
    # A request that comes of the user's own ask rule has no such key.
    if "permission_suggestions" not in event:
        return False
    edits = list(edits_of(event["tool_input"], event.get("cwd") or rules.root))
    spellings = [path for edit in edits for path in (edit.path, os.path.normpath(edit.path))]
    return (
        bool(edits)
        and all(_is_ordinary(path_in_workspace(rules, path)) for path in spellings)
        and not any(objection(rules, edit) for edit in edits)
    )


def _is_ordinary(path: str | None) -> bool:
    parts = (path or "").casefold().split("/")
    return bool(path) and ".git" not in parts and parts[-2:] not in _SETTINGS
