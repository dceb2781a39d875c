"""The streaming OpenAI Responses API."""

import json
import re
import uuid

from tests.agents.model.server import Call, Request

PATH = re.compile(r"/v1/responses\Z")


def read(body):
    items = body["input"]
    said = [item["content"] for item in items if item.get("role") == "user"]
    tools = [*body.get("tools", ()), *(tool for item in items for tool in item.get("tools", ()))]
    tools += [inner for tool in tools for inner in tool.get("tools", ())]
    return Request(
        model=body["model"],
        prompt="".join(part.get("text", "") for part in said[-1]),
        tools=[tool.get("name", tool["type"]) for tool in tools],
        results=[str(item["output"]) for item in items if item.get("type", "").endswith("call_output")],
    )


def stream(request, reply):
    item = {"id": f"item_{uuid.uuid4().hex}", "status": "completed"}
    if isinstance(reply, Call):
        item |= {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", "name": reply.tool}
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item["arguments"] = json.dumps(reply.arguments)
    else:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    response = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "model": request.model}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield _event("response.created", response=response)
    if not isinstance(reply, Call):
        yield _event("response.output_item.added", output_index=0, item=item | {"content": []})
        yield _event("response.output_text.delta", item_id=item["id"], content_index=0, delta=reply.text)
    yield _event("response.output_item.done", output_index=0, item=item)
    yield _event("response.completed", response=response | {"status": "completed", "usage": usage})


def error(failure):
    return {"error": {"type": "invalid_request_error", "message": failure.message}}


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
