"""Adding the hook to a project's Claude Code settings."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from supervisor.errors import SuperviseError

SETTINGS = ".claude/settings.json"
COMMAND = "supervise hook claude"
EVENTS = ("PreToolUse", "SubagentStop", "SessionEnd")

_OURS = re.compile(r"\bsupervise\b.* hook claude\b")


def install(root: Path) -> list[str]:
    """Adds the hook, and returns the events that lacked it. With none, the file is not touched."""
    path = Path(os.path.realpath(root / SETTINGS))
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        hooks = _expect(_expect(settings, dict, "the file").setdefault("hooks", {}), dict, "'hooks'")
        added = [event for event in EVENTS if not _covered(_expect(hooks.get(event, []), list, repr(event)))]
    except ValueError as error:
        raise SuperviseError(f"cannot read {SETTINGS}: {error}", "mend it; nothing was changed") from None
    if not added:
        return []
    for event in added:
        matcher = {"matcher": "*"} if event == "PreToolUse" else {}
        hooks.setdefault(event, []).append({**matcher, "hooks": [{"type": "command", "command": COMMAND}]})
    indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    new = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        draft.write_text(new, "utf-8", "backslashreplace", "\r\n" if "\r\n" in text else "\n")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return added


def _covered(groups: list[Any]) -> bool:
    return any(
        _OURS.search(str(_expect(hook, dict, "a hook").get("command")))
        for group in groups
        if _expect(group, dict, "a group of hooks").get("matcher", "") in ("", "*")
        for hook in _expect(group.get("hooks", []), list, "a group's 'hooks'")
    )


def _expect(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{what} is not a JSON {'object' if kind is dict else 'array'}")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object, refused if a key is repeated: writing it back would drop all but one value."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object repeats a key")
    return found
