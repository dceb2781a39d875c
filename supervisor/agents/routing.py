"""Deciding whether an agent may go through the gateway, from the settings that it will read itself."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from supervisor.agents.protocol import Launch, Route, Site

ANTHROPIC, OPENAI, GEMINI = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
#: How long an agent must wait for an answer: the gateway's longest hold, and a slow model after it.
PATIENCE_SECONDS = 900

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_ASSIGNMENT = re.compile(
    r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S*))""", re.MULTILINE
)
_LOCAL_URL = re.compile(r"http://(localhost|127[\d.]+|\[::1\])([:/]|\Z)")
_PROXIES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")


def with_one_proxy(environ: Mapping[str, str], names: Sequence[str], base_url: str) -> dict[str, str]:
    """For a program that takes the first of these for every URL, whatever its scheme.

    A provider on this machine needs no proxy that was meant for HTTPS, which would get its key in plain text.
    """
    proxy = next(filter(None, map(environ.get, names)), None)
    schemes = ["https"] if _LOCAL_URL.match(environ.get(base_url, "")) else ["https", "http"]
    return {**environ, **{f"{scheme}_proxy": proxy for scheme in schemes if proxy}}


def route_by(
    environ: Mapping[str, str], elsewhere: str | None = None, fixed: Mapping[str, str] | None = None
) -> Route:
    """The route of a program that ends up with these variables.

    `fixed` are the variables that it reads from a file, over whatever we give it.
    """
    proxies = [environ[name] for name in _PROXIES if environ.get(name)]
    exempt = [value for name, value in (fixed or {}).items() if name.lower() == "no_proxy"]
    obstacle = None
    if proxies and proxies[0].startswith("socks"):
        obstacle = "the gateway cannot use a SOCKS proxy"
    elif proxies and any(value != "*" and "127.0.0.1" not in value for value in exempt):
        obstacle = "its own NO_PROXY lacks 127.0.0.1, so it would ask its proxy for the gateway"
    return Route(environ, obstacle, elsewhere)


def read_dotenv(path: Path) -> dict[str, str]:
    def expanded(value: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda name: found.get(name[1]) or os.environ.get(name[1], ""), value)

    found: dict[str, str] = {}
    for name, double, single, bare in _ASSIGNMENT.findall(read_text(path)):
        found[name] = single or expanded(double or bare)
    return found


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
    for noise in (None, _COMMENT, _LAST_COMMA):  # most files have none, and some are large
        text = noise.sub(lambda match: match[1] or "", text) if noise else text
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(text.strip() or "{}")
            return value if isinstance(value, dict) else None
    return None


def mentioned(expression: str, files: Iterable[Path]) -> bool:
    """Whether any of these .env or YAML files matches the expression, outside a comment."""
    setting = re.compile(rf"^[^#\n]*(?:{expression})", re.IGNORECASE | re.MULTILINE)
    return any(setting.search(read_text(file)) for file in files)
