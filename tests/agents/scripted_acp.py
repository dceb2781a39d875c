"""An ACP agent whose prompt is its script: each line that starts with '> ' is a step, in Python."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

OUT = Path(os.environ["OUT"])
OPTIONS = [{"optionId": k, "name": k, "kind": k} for k in ("allow_always", "allow_once", "reject_once")]
session = None
#: Sessions that it no longer knows.
dropped = set()


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": session, "update": update})


def write(path, text="edit\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def edit(path):
    """Asks first, and returns the answer."""
    call = {
        "toolCallId": path,
        "kind": "edit",
        "title": "Edit",
        "locations": [{"path": os.path.abspath(path)}],
    }
    params = {"sessionId": session, "toolCall": call, "options": OPTIONS}
    send(id="ask", method="session/request_permission", params=params)
    answer = json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]
    if answer.startswith("allow"):
        write(path)
    return answer


def note(name, value=""):
    write(OUT / name, json.dumps(value))


def wait_for(name):
    while not (OUT / name).exists():
        time.sleep(0.01)


def sh(script):
    return subprocess.run(script, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def later(action):
    threading.Thread(target=action, daemon=True).start()


def ask_model():
    body = {"model": "m", "stream": True, "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    urllib.request.urlopen(request).read()


def main():
    global session
    me, sessions = os.urandom(4).hex(), 0
    print("a banner that is no message", flush=True)
    while line := sys.stdin.readline():
        message = json.loads(line)
        if message.get("method") == "initialize":
            send(id=message["id"], result={"protocolVersion": 1})
        elif message.get("method") == "session/new":
            sessions += 1
            send(id=message["id"], result={"sessionId": (session := f"{me}-{sessions}")})
        elif message.get("method") == "session/prompt" and message["params"]["sessionId"] in dropped:
            send(id=message["id"], error={"code": -32602, "message": "no such session"})
        elif message.get("method") == "session/prompt":
            session = message["params"]["sessionId"]
            lines = message["params"]["prompt"][0]["text"].splitlines()
            say(f"In {session}.")
            try:
                exec("\n".join(line[2:] for line in lines if line.startswith("> ")), globals())
            except LookupError as error:
                send(id=message["id"], error={"code": -32603, "message": str(error)})
            else:
                send(id=message["id"], result={"stopReason": "end_turn"})


if __name__ == "__main__":
    main()
