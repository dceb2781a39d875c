"""A mirror of the user's home for one Gemini CLI, since no flag or variable adds to its settings.

It is all links, but for the settings and the conversations.
"""

import json
import os
from pathlib import Path
from typing import Any

from supervisor.agents.edit_hook import setup
from supervisor.agents.events import dig
from supervisor.agents.mailbox import setup as mailbox
from supervisor.agents.protocol import Site
from supervisor.agents.routing import parse_json, read_text

_SETTINGS = ".gemini/settings.json"
_NOT_LINKED = ("settings.json", "projects.json", "tmp", "history")
_HOOK = {
    "name": "supervise",
    "type": "command",
    "command": setup.COMMAND,
    "timeout": setup.PATIENCE_SECONDS * 1000,
}


def can_mirror(home: Path, root: Path) -> bool:
    """Not if the user's settings would be lost: if we cannot read them, or links end at a sandbox's wall."""
    own, project = (parse_json(read_text(place / _SETTINGS)) for place in (home, root))
    in_sandbox = any(dig(settings, "tools", "sandbox") for settings in (own, project))
    return own is not None and not in_sandbox and os.environ.get("GEMINI_SANDBOX", "") in ("", "0", "false")


def mirror(home: Path, target: Path, site: Site, login: str | None) -> None:
    """`login` is for settings that name none: with a base URL, Gemini CLI then refuses to start."""
    (target / ".gemini").mkdir(parents=True)
    linked = [path for path in home.glob("*") if path.name != ".gemini"]
    linked += (path for path in home.glob(".gemini/*") if not path.name.startswith(_NOT_LINKED))
    # What it remembers of a project lies beside that project's conversations.
    projects = read_text(home / ".gemini/projects.json")
    if isinstance(name := dig(parse_json(projects), "projects", str(site.root)), str):
        (target / ".gemini/projects.json").write_text(projects, encoding="utf-8")
        linked += filter(Path.exists, [home / ".gemini/tmp" / name / "memory"])
    for path in linked:
        (link := target / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path.absolute())

    settings = parse_json(read_text(home / _SETTINGS)) or {}
    if login:
        _part(_part(settings, "security", dict), "auth", dict)["selectedType"] = login
    if site.hook:
        groups = _part(_part(settings, "hooks", dict), "BeforeTool", list)
        groups.append({"matcher": "^(write_file|replace)$", "hooks": [_HOOK]})
        after = _HOOK | {"name": "supervise-messages", "command": mailbox.COMMAND}
        _part(settings["hooks"], "AfterTool", list).append({"hooks": [after]})
    (target / _SETTINGS).write_text(json.dumps(settings))


def _part(section: dict[str, Any], key: str, kind: type) -> Any:
    if not isinstance(section.get(key), kind):
        section[key] = kind()
    return section[key]
