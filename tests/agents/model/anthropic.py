"""The streaming Anthropic Messages API."""

import json
import re
import uuid

from tests.agents.model.server import Call, Request

PATH = re.compile(r"/v1/messages\Z")


def read(body):
    blocks = [block for m in body["messages"] if m["role"] == "user" for block in _blocks(m["content"])]
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    return Request(
        model=body["model"],
        prompt=next(text for text in texts if not text.startswith("<system-reminder>")),
        tools=[tool["name"] for tool in body.get("tools", ()) if not tool.get("defer_loading")],
        results=[
            "".join(part.get("text", "") for part in _blocks(block.get("content", "")))
            for block in blocks
            if block["type"] == "tool_result"
        ],
    )


def stream(request, reply):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": reply.text}, "end_turn"
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "usage": {"input_tokens": 100, "output_tokens": 1},
    }
    yield _event("message_start", message=message)
    yield _event("content_block_start", index=0, content_block=block)
    yield _event("content_block_delta", index=0, delta=delta)
    yield _event("content_block_stop", index=0)
    yield _event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 10})
    yield _event("message_stop")


def error(failure):
    kinds = {401: "authentication_error", 429: "rate_limit_error", 503: "api_error", 529: "overloaded_error"}
    kind = kinds.get(failure.status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
