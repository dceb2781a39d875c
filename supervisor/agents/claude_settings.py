"""What the user's own settings say about Claude Code's permissions and variables."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from supervisor.agents.events import dig
from supervisor.agents.routing import folder, parse_json, read_text

_MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
#: 'default' is the mode of one who has chosen none.
_NO_LIMIT = ("default", "acceptEdits", "bypassPermissions")


class Settings:
    def __init__(self, root: Path) -> None:
        files: list[Path] = []
        for managed in _MANAGED_FOLDERS:
            files += sorted(managed.glob("managed-settings.d/*.json"), reverse=True)
            files.append(managed / "managed-settings.json")
        files += [root / ".claude/settings.local.json", root / ".claude/settings.json"]
        self._home = folder("CLAUDE_CONFIG_DIR", ".claude")
        files.append(self._home / "settings.json")
        #: The one that outranks the others first.
        self._layers = {file: parse_json(read_text(file)) for file in files}

    def variables(self, managed_only: bool = False) -> dict[str, str]:
        """Those under `env`, which outrank the shell's. An administrator's outrank our own settings too."""
        layers = [it for file, it in self._layers.items() if not managed_only or _is_managed(file)]
        if not managed_only:
            older = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
            layers.append(parse_json(read_text(older)))
        tables = (dig(layer, "env") for layer in reversed(layers))
        return {name: str(value) for it in tables if isinstance(it, dict) for name, value in it.items()}

    def stricter_mode(self) -> str | None:
        """In words, the setting by which the user has a stricter mode than the preset's, or may have."""
        for file, settings in self._layers.items():
            if settings is None:
                return f"{file} cannot be read, so no permission is granted"
            if mode := dig(settings, "permissions", "defaultMode"):
                return None if mode in _NO_LIMIT else f"permissions.defaultMode is {mode} in {file}"
        return None

    def rule_against_edits(self) -> str | None:
        """In words, a rule that takes a whole edit tool away."""
        for file, settings in self._layers.items():
            for kind in ("deny", "ask"):
                rules: Any = dig(settings, "permissions", kind)
                for tool in ("Edit", "Write"):
                    if isinstance(rules, list) and tool in rules:
                        return f"permissions.{kind} has {tool} in {file}"
        return None

    def may_edit(self) -> bool:
        """Whether the mode `auto`, or a rule of the user's, lets some edits through."""
        modes = (dig(settings, "permissions", "defaultMode") for settings in self._layers.values())
        if next(filter(None, modes), None) == "auto":
            return True
        lists = (dig(settings, "permissions", "allow") for settings in self._layers.values())
        return any(
            str(rule).startswith(("Edit", "Write")) for it in lists if isinstance(it, list) for rule in it
        )

    def hooks_decide_on(self, tools: Iterable[str]) -> bool:
        """Whether a hook of the user's, or of a plugin, may ask about these tools, or deny them."""
        plugins = (
            parse_json(read_text(file)) for file in self._home.glob("plugins/cache/*/*/*/hooks/hooks.json")
        )
        for settings in (*self._layers.values(), *plugins):
            for event in ("PreToolUse", "PermissionRequest"):
                groups = dig(settings, "hooks", event)
                if isinstance(groups, list) and any(_may_match(dig(it, "matcher"), tools) for it in groups):
                    return True
        return False


def _is_managed(file: Path) -> bool:
    return any(map(file.is_relative_to, _MANAGED_FOLDERS))


def _may_match(matcher: object, tools: Iterable[str]) -> bool:
    try:
        return any(re.search(str(matcher or "").replace(",", "|"), tool) for tool in tools)
    except re.error:  # such as '*'
        return True
