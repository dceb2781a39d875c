"""Deciding whether an agent may go through the gateway, from the settings that it will read itself."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from supervisor.agents.protocol import Launch, Site

ANTHROPIC, OPENAI, GEMINI = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
#: How long an agent must wait for an answer: the gateway's longest hold, and a slow model after it.
PATIENCE_SECONDS = 900

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def patience(site: Site, *names: str) -> dict[str, str]:
    """Time-out variables, in milliseconds. A longer one of the user's stays."""
    own = {name: int(value) for name in names if (value := os.environ.get(name, "")).isdecimal()}
    return {name: str(max(own.get(name, 0), PATIENCE_SECONDS * 1000)) for name in names if site.gateway}


def going_round(launch: Launch, site: Site, names: Iterable[str]) -> Launch:
    """Gives these variables back as the user had them. An empty one would mask a .env file's."""
    names = [name for name in names if name in site.gateway]
    own = {name: os.environ[name] for name in names if name in os.environ}
    unset = [word for name in names if name not in own for word in ("-u", name)]
    return Launch(["env", *unset, *launch.argv] if unset else launch.argv, {**launch.env, **own})


def folder(variable: str, *default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home().joinpath(*default))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def parse_json(text: str) -> dict[str, Any] | None:
    """A settings file's JSON, in which comments and trailing commas are allowed.

    None if it makes no sense, which is no ground to route.
    """
    for noise in (_COMMENT, _LAST_COMMA):
        text = noise.sub(lambda match: match[1] or "", text)
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def mentioned(expression: str, files: Iterable[Path]) -> bool:
    """Whether any of these .env or YAML files matches the expression, outside a comment."""
    setting = re.compile(rf"^[^#\n]*(?:{expression})", re.IGNORECASE | re.MULTILINE)
    return any(setting.search(read_text(file)) for file in files)
