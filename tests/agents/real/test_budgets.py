"""Budgets and parking with the real programs, whichever way their traffic goes."""

import itertools
import time

import pytest

from tests.agents.model.server import Fail
from tests.agents.real.differential import used_up_until
from tests.agents.real.programs import MODELS, WITH_TOOLS, at_home, attempts, one_task, shell, subscribe, work

#: Of each scripted answer.
TOKENS = 110


def go_round(sandbox, model, name):
    """Names the provider in the program's own settings. A ChatGPT or Google login goes the same way."""
    if name == "claude":
        at_home(sandbox, ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": model.url}})
    elif name == "codex":
        provider = (
            f'[model_providers.mine]\nname = "m"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
        )
        at_home(
            sandbox, ".codex/config.toml", f'model_provider = "mine"\nanalytics.enabled = false\n{provider}'
        )
    elif name == "gemini":
        at_home(
            sandbox, ".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={sandbox.env.pop('GOOGLE_GEMINI_BASE_URL')}"
        )
    elif name == "opencode":
        provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1"}}}
        at_home(sandbox, ".config/opencode/opencode.json", {"provider": provider})
    else:
        sandbox.env["OPENAI_API_BASE"] = f"{model.url}/v1"


def looping(name):
    numbers = itertools.count()
    return lambda request: shell(name, f"sleep 0.3; echo {next(numbers)} > a/new")


@pytest.mark.parametrize("name", MODELS)
def test_usage_round_the_gateway_is_the_agents_own_and_each_attempt_counts_once(sandbox, model, name):
    go_round(sandbox, model, name)
    model.script = lambda request: work(name, request)
    one_task(
        sandbox,
        name,
        {"retries": 1, "gates": ['test -e "$OUT/seen" || ! touch "$OUT/seen"']},
        budget={"usd": 5},
    )
    done = sandbox.supervise("run", "--json")
    (task,) = done.json["tasks"]
    assert f"the budget holds for {name} by its own count" in done.text
    assert (task["attempts"], task["requests"], task["tokens_from"]) == (2, None, ["agent"])
    assert task["tokens"] == TOKENS * len(model.requests) and task["cost_usd"] > 0
    assert task["cost_from"] == ["list" if name in ("codex", "gemini") else "agent"]


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_a_budget_stops_an_agent_that_goes_round_the_gateway(sandbox, model, name):
    go_round(sandbox, model, name)
    model.script = looping(name)
    one_task(sandbox, name, {"again": "fresh"}, budget={"tokens": 4 * TOKENS})
    (task,) = sandbox.supervise("run", "--json", expect=1).json["tasks"]
    assert "spent its budget" in task["reason"] and task["saved"]
    assert 4 <= len(model.requests) <= 7 and task["tokens"] >= 4 * TOKENS
    assert not any((sandbox.repo / ".git/supervise/conversations").rglob("*.*"))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_dollar_budget_lets_the_default_model_work(sandbox, model, name):
    model.script = lambda request: work(name, request)
    one_task(sandbox, {"preset": name}, budget={"usd": 10})
    (task,) = sandbox.supervise("run", "--json").json["tasks"]
    assert (task["state"], task["tokens_from"]) == ("landed", ["gateway"])
    assert name != "claude" or task["cost_usd"] > 0


def test_claude_is_stopped_by_what_it_says_that_its_model_costs(sandbox, model):
    """It takes an unknown model to cost less than we assume, so it is stopped too soon, and goes on."""
    model.script = looping("claude")
    one_task(sandbox, {"preset": "claude", "model": "claude-opus-9"}, budget={"usd": 0.006})
    (task,) = sandbox.supervise("run", "--json", expect=1).json["tasks"]
    assert "spent its budget of $0.006 (estimated)" in task["reason"]
    assert task["cost_from"] == ["agent"] and 0.006 <= task["cost_usd"] < 0.008
    assert attempts(sandbox, "t")[1].conversation.resumed == 1


def test_a_parked_task_goes_on_in_its_conversation_when_the_limit_resets(sandbox, model):
    subscribe(sandbox)
    reset = {}

    def script(request):
        if request.results and time.time() < reset.setdefault(0, int(time.time()) + 67):  # too long to hold
            return Fail(429, "Enough", used_up_until(reset[0]))
        return work("claude", request)

    model.script = script
    one_task(sandbox, "claude")
    (task,) = sandbox.supervise("run", "--json").json["tasks"]
    first, second = attempts(sandbox, "t")
    assert "parked" in first.reason and "usage limit is used up" in first.reason
    assert (task["state"], second.conversation.resumed, len(model.requests)) == ("landed", 1, 3)
