"""The streaming Gemini API. The model's name is in the path."""

import json
import re

from tests.agents.model.server import Call, Request

PATH = re.compile(r"/v1beta/models/[^/]+:streamGenerateContent\Z")


def read(body):
    parts = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    return Request(
        model="",
        prompt="\n".join(part["text"] for part in parts if "text" in part),
        tools=[one["name"] for tool in body.get("tools", ()) for one in tool.get("functionDeclarations", ())],
        results=[json.dumps(part["functionResponse"]) for part in parts if "functionResponse" in part],
    )


def stream(request, reply):
    is_call = isinstance(reply, Call)
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}} if is_call else {"text": reply.text}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    yield f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


def error(failure):
    kind = {429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}.get(failure.status, "INVALID_ARGUMENT")
    return {"error": {"code": failure.status, "message": failure.message, "status": kind}}
