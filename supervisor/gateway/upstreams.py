"""Where requests may go, and through which of the user's proxies.

An agent can ask only for what is below its upstream's URL. A 307 or 308 within that host is followed. Any
other redirect goes to the agent, and what follows is not metered. `.netrc` is not read, and no cookies are
kept.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from supervisor.errors import SuperviseError

# API: its variable, the provider's own URL, and what clients expect at the end of the variable.
_KNOWN = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", ""),
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "/v1"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", ""),
}


class Upstream(NamedTuple):
    api: str
    variable: str
    #: The path, under a lane's URL, that stands for `base`.
    mount: str
    scheme: str
    host: str
    base: str
    query: str
    #: `user:password`, if the variable held them.
    login: str | None

    def locate(self, target: str) -> str | None:
        """The URL for a request to `target` under a lane, or None if that is not below this upstream."""
        path, _, query = target.partition("?")
        if not f"{path}/".startswith(f"{self.mount}/"):
            return None
        path = path.removeprefix(self.mount)
        # Servers differ in how often they decode, and in what ends a segment.
        if ".." in re.split(r"[/\\;]", unquote(unquote(path))) or "#" in target:
            return None
        query = "&".join(filter(None, (self.query, query)))
        return self.base + path + (f"?{query}" if query else "")


def read_upstreams(environ: Mapping[str, str]) -> list[Upstream]:
    return [_read(api, environ) for api in _KNOWN]


def _read(api: str, environ: Mapping[str, str]) -> Upstream:
    variable, default, suffix = _KNOWN[api]
    text = environ.get(variable, "").strip() or default
    try:
        url = urlsplit(text)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[^!-~]|#", text):
        # The value is not shown, as it may hold a password.
        raise SuperviseError(
            f"{variable} is not an http or https URL", f"set it to something like {default}, or unset it"
        )
    login, _, host = url.netloc.rpartition("@")
    base = f"{url.scheme}://{host}{url.path.rstrip('/')}"
    return Upstream(
        api, variable, f"/{api}{suffix}", url.scheme, host, base, url.query, unquote(login) or None
    )
