"""The OpenAI Chat Completions API, with neither streams nor tools."""

import re

from tests.agents.model.responses import error
from tests.agents.model.server import Request

__all__ = ["PATH", "error", "read", "whole"]

PATH = re.compile(r"/v1/chat/completions\Z")


def read(body):
    said = "\n".join(str(message["content"]) for message in body["messages"] if message["role"] == "user")
    return Request(model=body["model"], prompt=said, tools=body.get("tools", []), results=[])


def whole(request, reply):
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }
