"""Children, a governor and a provider, in simulated time."""

import heapq
import itertools
import math
import random
from dataclasses import dataclass, field

from supervisor.gateway.pacing.governor import Governor
from supervisor.gateway.pacing.headers import read_limits
from supervisor.gateway.pacing.turns import Turns
from tests.gateway.limiters import admit, announce


@dataclass
class World:
    limiter: object = None
    at_once: float = math.inf
    children: int = 12
    turns: int = 15
    #: Seconds that a reply takes, on average.
    reply: float = 0.3
    headers: bool = False
    retry_after: bool = False
    #: The share of requests that are refused, whatever the pace.
    overloaded: float = 0.0
    overload_status: int = 529
    #: If set, the limit is on tokens, and this share of our estimate is charged.
    charged: float | None = None
    #: False is the peer: it knows the provider's state, so it shows the least time possible.
    governed: bool = True
    seed: int = 0
    now: float = 0.0
    refused: int = 0
    held: float = 0.0
    passed: list = field(default_factory=list)

    def __post_init__(self):
        self.random, self.governor, self.queue = random.Random(self.seed), Governor(), Turns()
        self.events, self.order, self.open, self.timer = [], itertools.count(), 0, None

    @property
    def refused_share(self):
        return self.refused / (self.refused + len(self.passed))

    def after(self, seconds, action, *args):
        heapq.heappush(self.events, (self.now + seconds, next(self.order), action, args))

    def run(self):
        for child in range(self.children):
            self.after(self.random.uniform(0, 0.1), self.ask, child, self.turns)
        while len(self.passed) < self.children * self.turns:
            self.now, _, action, args = heapq.heappop(self.events)
            action(*args)
            self.release()
            assert self.refused < 100_000
        return self

    def ask(self, child, left, tokens=None):
        self.queue.add(child, (child, left, tokens or self.random.randint(500, 1500), self.now), bool(tokens))

    def release(self):
        while self.queue:
            ready = self.governor.ready_at(self.queue.first()[2]) if self.governed else 0
            if ready > self.now:
                if ready < math.inf and ready != self.timer:
                    self.timer = ready
                    self.after(ready - self.now + 0.001, lambda: None)
                return
            child, left, tokens, since = self.queue.take()
            self.held += self.now - since
            self.after(self.lag(), self.arrive, self.governor.send(tokens, self.now), child, left)

    def lag(self):
        return self.random.uniform(0.002, 0.01)

    def arrive(self, flight, child, left):
        limiter, now = self.limiter, self.now
        cost = flight.tokens * self.charged if self.charged else 1
        status, wait = 200, None
        if self.random.random() < self.overloaded:
            status = self.overload_status
        elif self.open >= self.at_once:
            status = 429
            if not self.governed:
                return self.after(self.reply / 10, self.arrive, flight, child, left)
        elif limiter and not admit(limiter, now, cost):
            status, wait = 429, math.ceil(limiter.wait(now, cost)) if self.retry_after else None
            if not self.governed:
                return self.after(limiter.wait(now, cost) + 0.001, self.arrive, flight, child, left)
        headers = announce(limiter, now, "tokens" if self.charged else "requests") if self.headers else {}
        if status == 200:
            self.open += 1
            self.passed.append(now)
            takes = self.reply * self.random.uniform(0.5, 1.5)
            self.after(takes * 0.3, self.answer, flight, status, headers, wait)
            self.after(takes, self.finish, flight, child, left)
        else:
            self.refused += 1
            self.after(self.lag(), self.refuse, flight, child, left, status, headers, wait)
        return None

    def answer(self, flight, status, headers, wait):
        if self.governed:
            readings = read_limits(headers, 0) if headers else []
            self.governor.answered(flight, self.now, status, readings, wait)

    def refuse(self, flight, child, left, *reply):
        self.answer(flight, *reply)
        self.governor.finished(flight, None)
        self.ask(child, left, flight.tokens)

    def finish(self, flight, child, left):
        self.open -= 1
        self.governor.finished(flight, round(flight.tokens * (self.charged or 1)))
        if left > 1:
            self.after(self.lag(), self.ask, child, left - 1)
