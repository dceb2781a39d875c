"""What went wrong with a try, what follows from it, and words for it that are safe to keep."""

import math
import os
import re
import ssl
import time
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

import aiohttp

from supervisor.gateway.apis.protocol import ModelApi, text

_HOPELESS = {
    401: "the credential was refused",
    403: "access was denied",
    404: "no such model or path",
    407: "the proxy wants a login",
    413: "the request is too large",
}
_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,99}", re.ASCII)
_PLAIN_WORD = re.compile(
    r"\(?([A-Za-z][a-z'-]{0,19}|[A-Z]{1,5}|[a-z_]{1,24}|[\d,.]{1,9}[a-z]{0,2}|[<>])[).,:;!?]*"
)


class RequestFailure(NamedTuple):
    #: limited and transient may pass by themselves; refused will not, though a new attempt may fare better.
    kind: Literal["limited", "transient", "refused", "hopeless", "capped"]
    reason: str
    #: For an error inside a 200, the status that it stands for.
    status: int | None = None
    retry_after: float | None = None


class Scrubber:
    """Keeps one request's credentials and body out of what is said about it."""

    def __init__(self, credentials: Sequence[str], body: bytes) -> None:
        self._credentials = credentials
        self._body = body

    def name(self, value: str | None) -> str | None:
        return value if value and _NAME.fullmatch(value) and not self._reveals(value) else None

    def label(self, value: str) -> str | None:
        return value if self.name(value) and not self._echoes(value) else None

    def message(self, value: str) -> str:
        """The opening of a provider's message, up to a word that is quoted, odd, or from the request."""
        words = value[:160].split()
        for index, word in enumerate(words):
            bare = word.strip("().,:;!?")
            if (
                not _PLAIN_WORD.fullmatch(word)
                or self._reveals(word)
                or self._echoes(
                    " ".join(words[index : index + 2]).rstrip(".,") if words[index + 1 :] else bare
                )
                or (len(bare) > 9 and self._echoes(bare))
            ):
                return " ".join([*words[:index], "..."]) if index else ""
        return " ".join(words)

    def _reveals(self, value: str) -> bool:
        # A dummy key of a letter or two would match everything.
        return any(secret in value for secret in self._credentials if len(secret) > 3)

    def _echoes(self, value: str) -> bool:
        return value.encode(errors="replace") in self._body


def of_reply(
    api: ModelApi, host: str, status: int, headers: Mapping[str, str], error: Any, scrubber: Scrubber
) -> RequestFailure:
    complaint = api.complaint(error)
    opening = f"{host} answered {status}"
    if status < 300:
        opening, status = f"{host} sent an error inside a {status}", complaint.status
    labels = dict.fromkeys(filter(None, map(scrubber.label, complaint.labels)))
    detail = ": ".join(
        filter(None, (", ".join(labels), scrubber.message(text(error, "message") or text(error))))
    )
    detail = f" ({detail})" if detail else ""
    advice = headers.get("x-should-retry")
    if complaint.spend_cap or status == 402:
        return RequestFailure("capped", f"{opening}: a spend cap or quota is used up{detail}", status)
    if cause := _HOPELESS.get(401 if complaint.bad_key else status):
        return RequestFailure("hopeless", f"{opening}: {cause}{detail}", status)
    wait = _retry_after(headers)
    wait = complaint.retry_after if wait is None else wait
    if advice != "false" and status in (429, 529):
        return RequestFailure("limited", opening + detail, status, wait)
    if advice == "true" or (advice != "false" and (status in (408, 409) or status >= 500)):
        return RequestFailure("transient", opening + detail, status, wait)
    return RequestFailure("refused", opening + detail, status)


def of_connection(host: str, error: Exception) -> RequestFailure:
    """The failure that a connection error stands for.

    The exception's own text is not used: it may hold a URL with a key or a proxy's password.
    """
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "unknown issuer")
        return RequestFailure(
            "hopeless", f"the certificate of {host} is not trusted ({cause}); see SSL_CERT_FILE"
        )
    if isinstance(error, aiohttp.ClientHttpProxyError):
        reason = f"the proxy answered {error.status} when asked for {host}"
        return RequestFailure("transient" if error.status >= 500 else "hopeless", reason)
    if isinstance(error, aiohttp.InvalidURL):
        return RequestFailure("hopeless", f"the URL of {host} or of its proxy is not valid")
    if isinstance(error, TimeoutError):
        return RequestFailure("transient", f"{host} did not answer in time")
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, ssl.SSLError):
            cause = "TLS failed"
        else:
            cause = (
                os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no address answers"
            )
        whom = f"the proxy for {host}" if isinstance(error, aiohttp.ClientProxyConnectionError) else host
        return RequestFailure("transient", f"cannot connect to {whom} ({cause})")
    return cut(host)


def cut(host: str) -> RequestFailure:
    return RequestFailure("transient", f"{host} cut its answer short")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if value := headers.get(name):
            try:
                seconds = float(value) * scale
            except ValueError:
                try:
                    seconds = parsedate_to_datetime(value).timestamp() - time.time()
                except (ValueError, OverflowError):
                    continue
            if math.isfinite(seconds):
                return max(seconds, 0.0)
    return None
