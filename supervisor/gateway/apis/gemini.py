"""Google's Gemini API."""

import re
from typing import Any

from supervisor.gateway.apis.protocol import (
    Call,
    Complaint,
    ModelAnswer,
    count,
    dig,
    items,
    text,
)
from supervisor.journal.measurements import TokenCounts

_PATH = re.compile(r"([^/]+):(generateContent|streamGenerateContent)$")


def call(path: str, body: bytes) -> Call | None:
    found = _PATH.search(path)
    return Call(found[1], found[2].startswith("stream")) if found else None


def read(message: Any, answer: ModelAnswer) -> None:
    answer.error = dig(message, "error") or answer.error
    answer.model = text(message, "modelVersion") or answer.model
    if dig(message, "promptFeedback", "blockReason") or any(
        dig(candidate, "finishReason") for candidate in items(message, "candidates")
    ):
        answer.complete = True
    usage = dig(message, "usageMetadata")
    if count(usage, "promptTokenCount") is not None:
        prompt, cached, tools, said, thought = (
            count(usage, f"{name}TokenCount") or 0
            for name in ("prompt", "cachedContent", "toolUsePrompt", "candidates", "thoughts")
        )
        answer.usage = TokenCounts(max(prompt - cached, 0) + tools, cached, 0, said + thought)


def complaint(error: Any) -> Complaint:
    details = items(error, "details")
    quotas = [text(violation, "quotaId") for detail in details for violation in items(detail, "violations")]
    daily = [quota for quota in quotas if "PerDay" in quota or "Daily" in quota]
    delays = (re.fullmatch(r"(\d{1,9}(?:\.\d+)?)s", text(detail, "retryDelay")) for detail in details)
    return Complaint(
        (text(error, "status"), *daily[:1]),
        count(error, "code") or 500,
        spend_cap=bool(daily),
        bad_key=any(text(detail, "reason") == "API_KEY_INVALID" for detail in details),
        retry_after=next((float(delay[1]) for delay in delays if delay), None),
    )
