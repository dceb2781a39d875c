"""Anthropic's Messages API."""

import re
from typing import Any

from supervisor.gateway.apis.protocol import (
    Call,
    Complaint,
    ModelAnswer,
    count,
    dig,
    plain_call,
    text,
)
from supervisor.journal.measurements import TokenCounts

_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
# A limit that the user set, and an empty balance, have no code of their own.
_CAPPED = re.compile(r"spend(ing)? limit|specified (\w+ )?API usage limits|credit balance is too low", re.I)


def call(path: str, body: bytes) -> Call | None:
    return plain_call(body) if path.endswith("/messages") else None


def read(message: Any, answer: ModelAnswer) -> None:
    kind = text(message, "type")
    if kind == "error":
        answer.error = dig(message, "error") or message
    elif kind == "message_stop" or dig(message, "delta", "stop_reason"):
        answer.complete = True
    if kind == "message_start":
        message = dig(message, "message")
    answer.model = text(message, "model") or answer.model
    if usage := dig(message, "usage"):
        # Counts are cumulative, and a later event may leave some out.
        pairs = zip((count(usage, name) for name in _COUNTS), answer.usage, strict=True)
        answer.usage = TokenCounts(*(old if new is None else new for new, old in pairs))


def complaint(error: Any) -> Complaint:
    kind, code = text(error, "type"), text(error, "details", "error_code")
    capped = "spend_limit" in code or kind == "billing_error" or bool(_CAPPED.search(text(error, "message")))
    return Complaint((kind, code), _STATUS.get(kind, 500), spend_cap=capped)
