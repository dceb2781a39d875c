"""A provider's side of a rate limit, for simulated time and for the benchmark's mock."""

import math
from collections import deque


class Bucket:
    def __init__(self, limit, window):
        self.limit, self.window = limit, window
        self.used = self.at = 0.0

    def remaining(self, now):
        self.used, self.at = max(0.0, self.used - (now - self.at) * self.limit / self.window), now
        return self.limit - self.used

    def take(self, now, cost):
        self.used += cost

    def reset(self, now):
        return self.used * self.window / self.limit

    def wait(self, now, cost):
        return (self.used + cost - self.limit) * self.window / self.limit


class Fixed:
    def __init__(self, limit, window):
        self.limit, self.window = limit, window
        self.used = self.ends = 0.0

    def remaining(self, now):
        if now >= self.ends:
            self.used, self.ends = 0, (math.floor(now / self.window) + 1) * self.window
        return self.limit - self.used

    def take(self, now, cost):
        self.used += cost

    def reset(self, now):
        return self.ends - now

    def wait(self, now, cost):
        return self.ends - now


class Sliding:
    def __init__(self, limit, window):
        self.limit, self.window = limit, window
        self.taken = deque()
        self.used = 0

    def remaining(self, now):
        while self.taken and self.taken[0][0] <= now:
            self.used -= self.taken.popleft()[1]
        return self.limit - self.used

    def take(self, now, cost):
        self.taken.append((now + self.window, cost))
        self.used += cost

    def reset(self, now):
        return self.taken[-1][0] - now if self.taken else 0.0

    def wait(self, now, cost):
        excess = self.used + cost - self.limit
        for ends, size in self.taken:
            excess -= size
            if excess <= 0:
                return ends - now
        return self.window


KINDS = {"bucket": Bucket, "fixed": Fixed, "sliding": Sliding}


def admit(limiter, now, cost=1):
    if limiter.remaining(now) < cost:
        return False
    limiter.take(now, cost)
    return True


def announce(limiter, now, unit="requests"):
    return {
        f"x-ratelimit-limit-{unit}": str(limiter.limit),
        f"x-ratelimit-remaining-{unit}": str(max(0, math.floor(limiter.remaining(now)))),
        f"x-ratelimit-reset-{unit}": f"{math.ceil(limiter.reset(now) * 1000)}ms",
    }
