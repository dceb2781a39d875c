"""OpenAI's Chat Completions and Responses APIs.

Streamed Chat reports usage only on request, so `stream_options.include_usage` is added, and its result is
hidden from the agent. If the server refuses the option, the agent's own body is sent instead.
"""

import re
from typing import Any

import msgspec

from supervisor.gateway.apis.protocol import (
    Call,
    Complaint,
    ModelAnswer,
    count,
    dig,
    items,
    plain_call,
    text,
)
from supervisor.journal.measurements import TokenCounts

_STATUS = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "slow_down": 429,
    "invalid_api_key": 401,
    "model_not_found": 404,
    "context_length_exceeded": 400,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
}
_CAPPED = re.compile(r"insufficient_quota|credit_balance|spend_limit|billing_|usage_limit_reached")
_NO_USAGE = re.compile(rb',\s*"usage":\s*null|"usage":\s*null,\s*')


def call(path: str, body: bytes) -> Call | None:
    if not path.endswith(("/completions", "/responses", "/responses/compact", "/embeddings")):
        return None
    found = plain_call(body)
    if found.streams and path.endswith("/completions"):
        return found._replace(metered_body=_ask_for_usage(body))
    return found


def _ask_for_usage(body: bytes) -> bytes | None:
    fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    options = msgspec.json.decode(fields.get("stream_options", b"null")) or {}
    if not isinstance(options, dict) or options.get("include_usage"):
        return None
    return msgspec.json.encode({**fields, "stream_options": options | {"include_usage": True}})


def without_usage(event: bytes, message: Any) -> bytes:
    """A chat event as it would be had usage not been asked for."""
    if dig(message, "usage") and not dig(message, "choices") and not dig(message, "error"):
        return b""
    return _NO_USAGE.sub(b"", event, count=1)


def read(message: Any, answer: ModelAnswer) -> None:
    kind = text(message, "type")
    if kind in ("response.completed", "response.incomplete") or any(
        dig(choice, "finish_reason") for choice in items(message, "choices")
    ):
        answer.complete = True
    message = dig(message, "response") or message
    if dig(message, "error") or kind in ("error", "response.failed"):
        answer.error = dig(message, "error") or message
    answer.model = text(message, "model") or answer.model
    usage = dig(message, "usage")
    for given, made in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens")):
        if (total := count(usage, given)) is not None:
            cached = count(usage, f"{given}_details", "cached_tokens") or 0
            written = count(usage, f"{given}_details", "cache_write_tokens") or 0
            answer.usage = TokenCounts(max(total - cached - written, 0), cached, written, count(usage, made))
            break


def complaint(error: Any) -> Complaint:
    kind, code = text(error, "type"), text(error, "code")
    status = _STATUS.get(code) or _STATUS.get(kind) or count(error, "code") or 500
    wait = re.search(r"try again in (\d{1,6}(?:\.\d+)?)(ms|s)\b", text(error, "message"))
    return Complaint(
        (kind, code),
        status,
        spend_cap=bool(_CAPPED.search(f"{kind} {code}")),
        retry_after=float(wait[1]) / (1000 if wait[2] == "ms" else 1) if wait else None,
    )
