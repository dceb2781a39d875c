"""A running `supervise ui`, and plain HTTP requests to it."""

import http.client
import json
from urllib.parse import urlencode, urlsplit

from tests.harness import wait_until


class Dashboard:
    def __init__(self, box):
        self.process = box.start("ui")
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url, self.process.stderr.read().decode()
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def request(self, path, body=None, headers=None):
        """A path without a leading slash gets the token. The response has its body as `.data`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            path = path if path.startswith("/") else self.prefix + path
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            response.data = response.read()
            return response
        finally:
            connection.close()

    def get(self, name, /, status=200, **query):
        response = self.request(f"api/{name}?{urlencode(query)}")
        assert response.status == status, response.data
        return json.loads(response.data)

    def decide(self, entry, approve, headers=None, **changes):
        body = {key: entry[key] for key in ("run", "task", "subject")} | {"approve": approve} | changes
        return self.post("decide", body, headers)

    def post(self, name, body, headers=None):
        return self.request(
            f"api/{name}", json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        )

    def outcome(self, response):
        assert response.status == 202, response.data
        number = json.loads(response.data)["number"]
        wait_until(lambda: self.get("state")["receipts"][number]["outcome"])
        return self.get("state")["receipts"][number]["outcome"]
