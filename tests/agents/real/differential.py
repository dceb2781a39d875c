"""Providers that misbehave, and a way to play one against a real program, with the gateway or without.

The tests compare the outcomes, and `make bench ONLY=differential` the times.
"""

import contextlib
import itertools
import time
from collections.abc import Callable
from typing import NamedTuple

from tests.agents.model.server import Fail, HangUp
from tests.agents.real.programs import MODELS, at_home, one_task, subscribe, work
from tests.agents.real.sealing import scripted_model
from tests.harness import Sandbox

OTHER_MODEL = "claude-haiku-4-5"
UNAVAILABLE = Fail(503, "upstream connect error")


class Behaviour(NamedTuple):
    programs: tuple[str, ...]
    #: Makes a function from a request to its failure, or to None for a good answer.
    start: Callable
    #: If the task is to fail: the provider's words.
    words: str | None = None
    prepare: Callable = lambda sandbox: None


def first(count, failure):
    def start():
        numbers = itertools.count()
        return lambda request: failure if next(numbers) < count else None

    return start


def for_seconds(seconds, failure):
    def start():
        began = {}
        return lambda request: (
            failure if time.monotonic() - began.setdefault(0, time.monotonic()) < seconds else None
        )

    return start


def always(failure):
    return lambda: lambda request: failure


def but_for_other_model(failure):
    return lambda: lambda request: None if request.model == OTHER_MODEL else failure


def refusal(programs, status, words, prepare=lambda sandbox: None, **more):
    return Behaviour(programs, always(Fail(status, words, **more)), words, prepare)


def used_up_until(reset):
    values = {"status": "rejected", "reset": int(reset), "representative-claim": "five_hour"}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in values.items()}


def with_fallback(sandbox):
    at_home(sandbox, ".claude/settings.json", {"fallbackModel": [OTHER_MODEL]})


ALL, CLAUDE = tuple(MODELS), ("claude",)
DAILY = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "RequestsPerDay"}],
}
BEHAVIOURS = {
    "no trouble": Behaviour(ALL, always(None)),
    "one 503": Behaviour(ALL, first(1, UNAVAILABLE)),
    "one dropped connection": Behaviour(ALL, first(1, HangUp())),
    "one 429 with a wait": Behaviour(ALL, first(1, Fail(429, "Slow down", {"retry-after": 2}))),
    "12 s of 503s": Behaviour(("claude", "codex", "opencode"), for_seconds(12, UNAVAILABLE)),
    "6 s of 429s": Behaviour(("claude", "opencode"), for_seconds(6, Fail(429, "Slow down"))),
    "one 401": Behaviour(CLAUDE, first(1, Fail(401, "The token has expired"))),
    "529s, and a fallback model": Behaviour(
        CLAUDE, but_for_other_model(Fail(529, "Overloaded")), prepare=with_fallback
    ),
    "a 400": refusal(ALL, 400, "No such luck today"),
    "the long context gate": refusal(
        CLAUDE, 429, "Usage credits are required for long context requests.", subscribe
    ),
    "a request too large": refusal(("codex",), 429, "Request too large for gpt-5.5"),
    "a refusal in new words": refusal(("codex",), 429, "Your plan does not cover this"),
    "a used-up subscription": refusal(
        CLAUDE, 429, "You have had enough", subscribe, headers=used_up_until(time.time() + 4 * 3600)
    ),
    "an empty balance": refusal(
        ("codex",), 429, "You exceeded your current quota", fields={"type": "insufficient_quota"}
    ),
    "a daily quota": refusal(
        ("gemini",), 429, "You exceeded your current quota", fields={"details": [DAILY]}
    ),
    "a wait of three hours": refusal(CLAUDE, 429, "Come back tonight", headers={"retry-after": 10800}),
}
PAIRS = [(name, program) for name, behaviour in BEHAVIOURS.items() for program in behaviour.programs]


class Played(NamedTuple):
    task: dict
    seconds: float
    #: The model of each request that the provider saw.
    models: list[str]


def play(folder, name, program, gateway):
    folder.mkdir()
    behaviour = BEHAVIOURS[name]
    with contextlib.closing(Sandbox(folder)) as sandbox, scripted_model(sandbox) as model:
        trouble = behaviour.start()
        model.script = lambda request: trouble(request) or work(program, request)
        behaviour.prepare(sandbox)
        if program == "opencode":  # it alone wants the version in the URL
            sandbox.env["ANTHROPIC_BASE_URL"] += "/v1"
        one_task(sandbox, program)
        began = time.monotonic()
        (task,) = sandbox.supervise("run", "--gateway", gateway, "--json", expect=None).json["tasks"]
        return Played(task, time.monotonic() - began, [request.model for request in model.requests])
