"""A child that streams replies from ANTHROPIC_BASE_URL, and tells the mock provider how it ended.

`PROVIDER turns TURNS RETRIES` acts as an agent; `PROVIDER latency STREAMS ROUNDS` times both routes.
"""

import json
import os
import random
import sys
import threading
import time
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import urlsplit


class Client:
    def __init__(self, base: str) -> None:
        url = urlsplit(base)
        self.connection, self.prefix = HTTPConnection(url.netloc, timeout=600), url.path.rstrip("/")

    def send(self, method: str, path: str, body: object = None) -> HTTPResponse:
        headers = {"content-type": "application/json", "x-api-key": "dummy"}
        self.connection.request(method, self.prefix + path, body and json.dumps(body).encode(), headers)
        return self.connection.getresponse()

    def ask(self, chunks: int) -> HTTPResponse:
        messages = [{"role": "user", "content": "word " * 400}]
        body = {"model": "claude-sonnet-4-5", "stream": True, "max_tokens": chunks, "messages": messages}
        return self.send("POST", "/v1/messages", body)

    def succeeds(self, chunks: int) -> bool:
        try:
            return b"message_stop" in self.ask(chunks).read()
        except (OSError, HTTPException):
            self.connection.close()
            return False


def turns(base: str, count: int, retries: int) -> str:
    client = Client(base)
    for _ in range(count):
        failures = 0
        while not client.succeeds(3):
            if failures == retries:
                sys.exit("gave up")
            # The back-off of Anthropic's and OpenAI's SDKs.
            time.sleep(min(8, 0.5 * 2**failures) * random.uniform(0.75, 1))
            failures += 1
    return "finished"


def latency(base: str, provider: str, streams: int, rounds: int) -> dict[str, object]:
    for _ in range(streams):
        threading.Thread(target=Client(base).ask(10_000).read, daemon=True).start()
    routes = {"ours": Client(base), "peer": Client(provider)}
    times: dict[str, list[float]] = {name: [] for name in routes}
    for _ in range(rounds):
        for name, client in routes.items():
            began = time.perf_counter()
            if not client.succeeds(0):
                sys.exit(f"a request failed on the route `{name}`")
            times[name].append(time.perf_counter() - began)
            time.sleep(0.005)
    return {**times, "open": json.load(Client(provider).send("GET", "/log"))["open"]}


if __name__ == "__main__":
    base, (provider, job), numbers = os.environ["ANTHROPIC_BASE_URL"], sys.argv[1:3], map(int, sys.argv[3:])
    outcome = turns(base, *numbers) if job == "turns" else latency(base, provider, *numbers)
    Client(provider).send("POST", "/note", outcome)
    # Streams may still be open.
    os._exit(0)
