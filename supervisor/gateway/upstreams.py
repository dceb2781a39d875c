"""Where requests may go, and through which of the user's proxies."""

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

    def proxy(self, environ: Mapping[str, str]) -> str | None:
        from urllib import request  # slow to import, and only needed once there is traffic

        url = _setting(environ, f"{self.scheme}_proxy") or _setting(environ, "all_proxy")
        exempt = {"no": _setting(environ, "no_proxy")}
        if not url or request.proxy_bypass_environment(self.host, exempt):  # type: ignore[attr-defined]
            return None
        return url if "://" in url else f"http://{url}"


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


def loopback_exemption(environ: Mapping[str, str]) -> dict[str, str]:
    """Variables that keep a child from sending its requests for the gateway to the user's proxy."""
    if not any(_setting(environ, f"{kind}_proxy") for kind in ("http", "https", "all")):
        return {}
    exempt = _setting(environ, "no_proxy")
    if exempt != "*":
        exempt = ",".join(filter(None, (exempt, "127.0.0.1")))
    return {"NO_PROXY": exempt, "no_proxy": exempt}


def _setting(environ: Mapping[str, str], name: str) -> str:
    return (environ.get(name) or environ.get(name.upper(), "")).strip()
