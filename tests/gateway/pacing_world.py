"""Children, a governor and a provider, in simulated time."""

import heapq
import itertools
import math
import random
from dataclasses import dataclass, field

from supervisor.gateway.pacing.flight import Flight, Request
from supervisor.gateway.pacing.governor import Governor
from supervisor.gateway.pacing.headers import read_limits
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
    by_chance: float = 0.0
    #: From when until when everything is refused.
    outage: tuple = (0, 0)
    #: Further children, whose one request is always refused, and when they ask.
    incurable: int = 0
    incurable_at: float = 0.0
    #: The `Retry-After` of a refusal that comes of no limit.
    told_wait: float = 1
    #: Seconds that a child works between two requests.
    works: float = 0.0
    #: If set, the limit is on tokens, and this share of our estimate is charged.
    charged: float | None = None
    #: False is the peer: it knows the provider's state, so it shows the least time possible.
    governed: bool = True
    seed: int = 0
    now: float = 0.0
    refused: int = 0
    held: float = 0.0
    passed: list = field(default_factory=list)
    #: By child: when its request was given up.
    given_up: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random, self.governor, self.left = random.Random(self.seed), Governor(), {}
        self.events, self.order, self.open, self.timer = [], itertools.count(), 0, None

    @property
    def refused_share(self):
        return self.refused / (self.refused + len(self.passed))

    def after(self, seconds, action, *args):
        heapq.heappush(self.events, (self.now + seconds, next(self.order), action, args))

    def run(self):
        for child in range(-self.incurable, self.children):
            self.left[child] = self.turns
            self.after(self.random.uniform(0, 0.1) + self.incurable_at * (child < 0), self.ask, child)
        while self.left:
            self.now, _, action, args = heapq.heappop(self.events)
            action(*args)
            self.release()
            assert self.refused < 100_000
        return self

    def ask(self, child):
        self.submit(Request(child, self.random.randint(500, 1500)))

    def submit(self, request):
        self.held -= self.now
        if self.governed:
            self.governor.line.add(request, False)
        else:
            self.depart(Flight(request, 0, self.now, 0))

    def release(self):
        while isinstance(found := self.governor.release(self.now), Flight):
            self.depart(found)
        if found < math.inf and found != self.timer:
            self.timer = found
            self.after(found - self.now + 0.001, lambda: None)

    def depart(self, flight):
        self.held += self.now
        self.after(self.lag(), self.arrive, flight)

    def lag(self):
        return self.random.uniform(0.002, 0.01)

    def arrive(self, flight):
        limiter, now = self.limiter, self.now
        cost = flight.tokens * self.charged if self.charged else 1
        status, wait, room_in = 429, None, None
        if flight.request.lane < 0 or (self.by_chance and self.random.random() < self.by_chance):
            wait = self.told_wait if self.retry_after else None
        elif self.outage[0] <= now < self.outage[1]:
            room_in = self.outage[1] - now
        elif self.open >= self.at_once:
            room_in = self.reply / 10
        elif limiter and not admit(limiter, now, cost):
            room_in = limiter.wait(now, cost)
            wait = math.ceil(room_in) if self.retry_after else None
        else:
            status = 200
        if room_in is not None and not self.governed:
            return self.after(room_in + 0.001, self.arrive, flight)
        headers = announce(limiter, now, "tokens" if self.charged else "requests") if self.headers else {}
        if status == 200:
            self.open += 1
            self.passed.append(now)
            takes = self.reply * self.random.uniform(0.5, 1.5)
            self.after(takes * 0.3, self.answer, flight, status, headers, wait)
            self.after(takes, self.finish, flight)
        else:
            self.refused += 1
            self.after(self.lag(), self.refuse, flight, status, headers, wait)
        return None

    def answer(self, flight, status, headers, wait):
        if self.governed:
            readings = read_limits(headers, 0) if headers else []
            self.governor.answered(flight, self.now, status, readings, wait)

    def refuse(self, flight, status, headers, wait):
        request = flight.request
        self.answer(flight, status, headers, wait)
        self.governor.finished(flight, None)
        if self.governor.is_in_vain(request, self.now) if self.governed else request.lane < 0:
            self.given_up[request.lane] = self.now
            del self.left[request.lane]
        elif self.governed or not wait:
            self.submit(request)
        else:
            self.after(wait, self.submit, request)

    def finish(self, flight):
        self.open -= 1
        self.governor.finished(flight, round(flight.tokens * (self.charged or 1)))
        child = flight.request.lane
        self.left[child] -= 1
        if self.left[child]:
            self.after(self.lag() + self.works, self.ask, child)
        else:
            del self.left[child]
