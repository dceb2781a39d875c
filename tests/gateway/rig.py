"""A gateway in this process, between a scripted provider and one open lane."""

import threading
import time

from supervisor.gateway.front import Gateway, Rider
from supervisor.gateway.prices import Prices
from tests.gateway.provider import ask

PATHS = {
    "messages": ("ANTHROPIC_BASE_URL", "/v1/messages"),
    "chat": ("OPENAI_BASE_URL", "/chat/completions"),
    "responses": ("OPENAI_BASE_URL", "/responses"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse"),
}


def url(lane, api="messages"):
    variable, path = PATHS[api]
    return lane.variables[variable] + path


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Rig:
    def __init__(
        self,
        provider,
        mode="pace",
        environ=None,
        budget=None,
        run_budget=None,
        spent=(),
        record=None,
        prices=None,
        tells_usage=False,
    ):
        self.provider, self.records, self.halted = provider, [], threading.Event()
        environ = provider.variables | (environ or {})
        self.gateway = Gateway(
            mode, environ, record or self.records.append, run_budget, spent, Prices(prices)
        )
        self.lane = self.gateway.open_lane(Rider("a", 1, self.halted.set, budget, tells_usage=tells_usage))

    def another(self, task="b", budget=None, spent=(), **more):
        return self.gateway.open_lane(Rider(task, budget=budget, spent=spent, **more))

    def ask(self, api="messages", body=None, headers=None):
        return ask(url(self.lane, api), body, headers)
