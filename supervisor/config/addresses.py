"""The addresses of a Dask cluster. Whoever can reach one can run code there, so most need TLS."""

import ipaddress
from urllib.parse import urlsplit

from boundary.problems import BadValue

_HINT = "write tls://HOST:PORT, or tcp://127.0.0.1:PORT for a scheduler on this machine"


def parse_address(text: str) -> str:
    """A scheduler's address, with its scheme. Raises BadValue."""
    address = text if "://" in text else f"tcp://{text}"
    try:
        parts = urlsplit(address)
        is_whole = parts.hostname and parts.port and address.rstrip("/") == f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in ("tcp", "tls") or "@" in address or " " in address:
        raise BadValue(f"{text!r} is not the address of a Dask scheduler", _HINT)
    if not is_private(address):
        raise BadValue(f"{text} lies beyond loopback, where TLS is required", _HINT)
    return address.rstrip("/")


def is_private(address: str) -> bool:
    """Whether it has TLS, or never leaves its machine."""
    parts = urlsplit(address)
    if parts.scheme == "tls" or parts.hostname == "localhost":
        return True
    try:
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
