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
from supervisor.gateway.subscription import window_with

_HOPELESS = {
    401: "the credential was refused",
    403: "access was denied",
    404: "no such model or path",
    413: "the request is too large",
}
#: 429s about the request itself. One in other words is found out by how it fares: see `pacing/governor.py`.
_NO_WAIT_CURES = re.compile(r"request too large|(credits|usage) (are|is) required", re.IGNORECASE)
#: Seconds. A wait beyond this is nonsense, and could overflow a date.
_LONGEST_WAIT = 400 * 86_400
_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,99}", re.ASCII)
_PLAIN_WORD = re.compile(
    r"\(?([A-Za-z][a-z'-]{0,19}|[A-Z]{1,5}|[a-z_]{1,24}|[\d,.]{1,9}[a-z]{0,2}|[<>])[).,:;!?]*"
)
_QUOTED = re.compile(r"""(?<!\w)(["'`]).*?(\1(?!\w)|\Z)""", re.DOTALL)
#: Long words that errors and agents' own prompts both have.
_COMMON = re.compile(
    r"((organi[sz]|authentic|configur)ation|subscription|connection|permission)s?", re.IGNORECASE
)
#: So many words in a row that the request has too are taken for an echo of it.
_RUN, _LONGEST_MESSAGE = 3, 300


class RequestFailure(NamedTuple):
    #: limited and transient may pass by themselves; refused will not, though a new attempt may fare better.
    #: unreachable: the gateway cannot get through, though the child itself might.
    kind: Literal["limited", "transient", "refused", "hopeless", "capped", "unreachable"]
    reason: str
    #: For an error inside a 200, the status that it stands for.
    status: int | None = None
    retry_after: float | None = None


class Scrubber:
    """Keeps one request's credentials and body out of what is said about it."""

    def __init__(self, credentials: Sequence[str], body: bytes, model: str | None) -> None:
        self._model = model
        self._credentials = credentials
        self._body = body

    def name(self, value: str | None) -> str | None:
        return value if value and _NAME.fullmatch(value) and not self._reveals(value) else None

    def label(self, value: str) -> str | None:
        return value if self.name(value) and not self._echoes(value) else None

    def message(self, value: str) -> str:
        """A provider's message, less what is quoted, odd, or may come from the request."""
        words = _QUOTED.sub("...", value[:_LONGEST_MESSAGE]).split()
        if len(value) > _LONGEST_MESSAGE:
            words[-1:] = ["..."]
        runs = (range(start, start + _RUN) for start in range(len(words) - _RUN + 1))
        echoed = {
            i for run in runs if self._echoes(" ".join(words[i] for i in run).rstrip(".,")) for i in run
        }
        shown = ("..." if i in echoed or not self._is_plain(word) else word for i, word in enumerate(words))
        text = re.sub(r"\.\.\.( \.\.\.)+", "...", " ".join(shown))
        return "" if text == "..." else text

    def _is_plain(self, word: str) -> bool:
        bare = word.strip("().,:;!?")
        if self._reveals(word) or not (
            _PLAIN_WORD.fullmatch(word) or (bare == self._model and self.name(bare))
        ):
            return False
        return (
            len(bare) <= 9 or bare == self._model or bool(_COMMON.fullmatch(bare)) or not self._echoes(bare)
        )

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
    if status == 407:
        return RequestFailure("unreachable", f"the proxy for {host} wants a login", status)
    if cause := _HOPELESS.get(401 if complaint.bad_key else status):
        return RequestFailure("hopeless", f"{opening}: {cause}{detail}", status)
    wait = _retry_after(headers)
    wait = complaint.retry_after if wait is None else wait
    if status == 429 and _NO_WAIT_CURES.search(text(error, "message")):
        return RequestFailure("refused", opening + detail, status)
    if status == 429 and (window := window_with("rejected", headers)):
        wait = max(window.reset - time.time(), wait or 0.0) if window.reset else wait
        return RequestFailure(
            "capped" if wait is None else "limited", f"{opening}: {window} is used up{detail}", status, wait
        )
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
        return RequestFailure("unreachable", f"the certificate of {host} is not trusted ({cause})")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        reason = f"the proxy answered {error.status} when asked for {host}"
        return RequestFailure("transient" if error.status >= 500 else "unreachable", reason)
    if isinstance(error, aiohttp.InvalidURL):
        return RequestFailure("unreachable", f"the proxy for {host} has no http or https URL")
    if isinstance(error, TimeoutError):
        return RequestFailure("transient", f"{host} did not answer in time")
    if refusal := _tls_refusal(error):
        return RequestFailure("unreachable", f"TLS with {host} failed ({refusal})")
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no address answers"
        whom = f"the proxy for {host}" if isinstance(error, aiohttp.ClientProxyConnectionError) else host
        return RequestFailure("transient", f"cannot connect to {whom} ({cause})")
    return cut(host)


def _tls_refusal(error: BaseException | None) -> str | None:
    """Why the two ends could not agree, as over a client certificate. A connection that broke is not that."""
    while error and not (isinstance(error, ssl.SSLError) and getattr(error, "reason", None)):
        error = error.__cause__
    reason = str(getattr(error, "reason", "")).lower().replace("_", " ")
    return reason if re.search("certificate|handshake|unknown ca|protocol version|legacy", reason) else None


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
                return min(max(seconds, 0.0), _LONGEST_WAIT)
    return None
