"""The proxy and the certificates by which one child would reach a provider. The gateway does as it would."""

import contextlib
import ipaddress
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import ssl

# Each agent reads some of these; the gateway stands in for them all.
_CERTIFICATE_FILES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
)


class Network(NamedTuple):
    http_proxy: str = ""
    https_proxy: str = ""
    no_proxy: str = ""
    certificate_files: tuple[str, ...] = ()
    certificate_folders: str = ""

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> "Network":
        def setting(name: str) -> str:
            return (environ.get(name) or environ.get(name.upper(), "")).strip()

        return cls(
            setting("http_proxy") or setting("all_proxy"),
            setting("https_proxy") or setting("all_proxy"),
            setting("no_proxy"),
            tuple(filter(None, map(environ.get, _CERTIFICATE_FILES))),
            environ.get("SSL_CERT_DIR", ""),
        )

    def proxy_for(self, scheme: str, host: str) -> str | None:
        url = self.https_proxy if scheme == "https" else self.http_proxy
        place = urlsplit(f"//{host}")
        name, port = place.hostname or "", place.port or (443 if scheme == "https" else 80)
        if not url or any(_covers(entry, name, port) for entry in self.no_proxy.replace(",", " ").split()):
            return None
        return url if "://" in url else f"http://{url}"

    def loopback_exemption(self) -> dict[str, str]:
        """Variables that keep a child from sending its requests for the gateway to the user's proxy."""
        if not (self.http_proxy or self.https_proxy or self.no_proxy):
            return {}  # with any such variable, some programs pass over the system's own settings
        is_exempt = self.no_proxy == "*" or "127.0.0.1" in self.no_proxy.split(",")
        exempt = self.no_proxy if is_exempt else ",".join(filter(None, (self.no_proxy, "127.0.0.1")))
        return {"NO_PROXY": exempt, "no_proxy": exempt}

    def trust(self) -> "ssl.SSLContext":
        """Slow: it reads the system's roots."""
        import ssl

        context = ssl.create_default_context()
        # Python 3.13 alone refuses a CA that lacks a key usage, as many a company's does.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        places = [(file, None) for file in self.certificate_files]
        for file, folder in [*places, (None, self.certificate_folders)]:
            if file or folder:
                # One that cannot be read adds no trust, which shows as a refused certificate.
                with contextlib.suppress(OSError):
                    context.load_verify_locations(file, folder)
        return context


def _covers(entry: str, name: str, port: int) -> bool:
    """Whether an entry of NO_PROXY does, in any of the spellings that the agents take."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(name) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = entry.lower().removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or f".{name}".endswith(f".{domain}")
