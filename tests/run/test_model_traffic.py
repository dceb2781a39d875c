"""Children that talk to a provider, through the run's gateway."""

import threading

import pytest

from tests.gateway.provider import CLIENT, TOKENS, Provider, answer, cut, error, stream
from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, task


@pytest.fixture
def provider(sandbox):
    with Provider() as provider:
        sandbox.env |= provider.variables
        yield provider


def callers(number, requests, **keys):
    return [
        task(f"t{n}", f"touch t{n}", f"{CLIENT} {requests}", paths=f"t{n}", **keys) for n in range(number)
    ]


@pytest.mark.slow
def test_twelve_children_finish_where_two_requests_at_once_are_allowed(provider, project):
    room, crowded, refusals = threading.Semaphore(2), threading.Event(), []

    def limited(request):
        if not room.acquire(blocking=False):
            refusals.append(request)
            crowded.set()
            return error(429, "rate_limit_error")(request)
        try:
            return answer(lambda: crowded.wait(30))(request)
        finally:
            room.release()

    provider.then = limited
    outcome = project.run(*callers(12, 1), jobs=12)
    assert len(project.landed_tasks()) == 12
    assert sum(each["requests"]["rate_limited"] for each in outcome.json["tasks"]) == len(refusals) > 0
    assert sum(each["requests"]["total"] for each in outcome.json["tasks"]) == len(provider.requests)
    assert outcome["t0"]["tokens"] == TOKENS and outcome["t0"]["cost_usd"] > 0
    assert "429" in outcome.text


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (error(429, "rate_limit_error", headers={"retry-after": 3 * 3600}), "3h"),
        (error(429, "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "spend"),
    ],
    ids=["long wait", "spend cap"],
)
@pytest.mark.slow
def test_work_is_parked_for_resume(provider, any_project, refusal, cause):
    provider.script = [answer(), refusal, refusal]
    agent = ["sh", "-c", f'touch "pkg/$(echo $SUPERVISE_TASK | cut -c1)/$SUPERVISE_TASK"; {CLIENT}']
    tasks = [task(name, command=agent, retries=3) for name in ("a", "b", "c", "c2")] + [
        task("script", "touch new", paths="new")
    ]
    outcome = any_project.run(*tasks, jobs=1, expect=1)
    assert outcome.states == {
        "a": "landed",
        "b": "pending",
        "c": "pending",
        "c2": "pending",
        "script": "landed",
    }
    assert cause in outcome["b"]["reason"] and "--resume" in outcome.text and len(provider.requests) == 3
    assert outcome["b"]["saved"] and any_project.landed_tasks() == ["a", "script"]
    any_project.run(flags=["--resume"])
    assert any_project.landed_tasks() == ["a", "script", "b", "c", "c2"]


@pytest.mark.slow
def test_a_child_that_sleeps_through_a_long_wait_is_stopped(provider, any_project):
    provider.then = error(429, "rate_limit_error", headers={"retry-after": 3 * 3600})
    outcome = any_project.run(task("a", EDIT_A, f"{CLIENT} || sleep 10800"), expect=1)
    assert "asked to wait 3h" in outcome["a"]["reason"] and outcome["a"]["saved"]
    assert (outcome.json["state"], any_project.survivors()) == ("parked", [])


@pytest.mark.slow
def test_a_live_run_says_until_when_it_waits_and_delivers_the_rest_meanwhile(provider, any_project):
    provider.then = error(429, "rate_limit_error", headers={"retry-after": 600})
    run = any_project.launch(task("a", CLIENT), task("b", EDIT_B))
    wait_until(lambda: provider.requests and any_project.landed_tasks() == ["b"])
    assert "Gave up waiting" in any_project.supervise("wait", "a", "--timeout", "1s", expect=1).text
    (waiting, _) = any_project.supervise("status", "--json").json["tasks"]
    assert waiting["waits_for"][0]["why"].startswith("the provider, until ")
    any_project.supervise("stop", "a")
    assert any_project.outcome(run, expect=1).states == {"a": "cancelled", "b": "landed"}


@pytest.mark.slow
def test_an_outage_costs_a_task_neither_its_retries_nor_the_others_their_turn(provider, any_project):
    provider.script = [error(503)] * 8
    outcome = any_project.run(task("a", CLIENT, EDIT_A, retries=1), task("b", CLIENT, EDIT_B), jobs=1)
    assert (outcome["a"]["attempts"], any_project.landed_tasks()) == (2, ["a", "b"])


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, {"tokens": 1000}])
def test_a_command_that_can_reach_what_the_gateway_cannot_goes_round_it(provider, any_project, budget):
    keys = {"budget": budget} if budget else {}
    with Provider(then=error(407)) as proxy:
        any_project.env["HTTP_PROXY"] = proxy.url  # which the client ignores
        outcome = any_project.run(task("a", CLIENT, EDIT_A), expect=int(bool(budget)), **keys)
    if budget:
        assert "only the gateway could keep its budget" in outcome["a"]["reason"] and not provider.requests
    else:
        assert "a shell command goes round the gateway" in outcome.text and outcome["a"]["attempts"] == 2


def test_a_socks_proxy_sends_a_command_round_and_the_run_says_that_no_budget_holds(provider, any_project):
    any_project.env["ALL_PROXY"] = "socks5://127.0.0.1:9"
    outcome = any_project.run(task("a", CLIENT, EDIT_A), budget={"tokens": 1})
    assert "no budget holds for a shell command" in outcome.text and outcome["a"]["attempts"] == 1


def test_a_price_in_the_task_file_is_used_and_named(provider, any_project):
    keys = {"budget": {"usd": 1}, "prices": {"claude-*": {"input": 100, "output": 1000}}}
    outcome = any_project.run(task("a", CLIENT, EDIT_A), **keys)
    assert (outcome["a"]["cost_usd"], outcome["a"]["cost_from"]) == (0.042, ["prices"])
    assert "the budget covers only what a shell command sends through the gateway" in outcome.text
    assert "Tokens as counted by the gateway; cost from your prices." in outcome.text
    refused = any_project.run(task("a", "true"), prices={"m": {"input": 1}}, expect=2)
    assert "the price of 'm' needs 'input' and 'output'" in refused.text


@pytest.mark.slow
def test_broken_answers_are_not_landed_whatever_the_exit_status(provider, any_project):
    opening = {"type": "message_start", "message": {"usage": {"input_tokens": 1}}}
    provider.script = [
        cut(),
        stream(opening, {"type": "error", "error": {"type": "overloaded_error"}}),
        error(401, "authentication_error"),
        error(413, "request_too_large"),
    ]
    careless = (EDIT_A, f"{CLIENT} || true")
    tasks = [task(name, *careless) for name in ("a-cut", "a-error")]
    tasks += [task(name, *careless, retries=2) for name in ("a-401", "a-413")]
    outcome = any_project.run(*tasks, expect=1)
    assert set(outcome.states.values()) == {"failed"} and len(provider.requests) == 4
    assert "401" in outcome["a-401"]["reason"] and "413" in outcome["a-413"]["reason"]
    assert all(each["saved"] for each in outcome.json["tasks"]) and any_project.changed() == []


@pytest.mark.slow
def test_a_child_that_gives_up_at_once_fails_at_once_with_its_work_saved(provider, any_project):
    provider.then = error(500, message="cannot decode this input")
    tasks = task("a", EDIT_A, f"{CLIENT} || true"), task("b", EDIT_B, after=["a"])
    outcome = any_project.run(*tasks, expect=1)
    assert (
        outcome.states == {"a": "failed", "b": "landed"}
        and "cannot decode this input" in outcome["a"]["reason"]
    )
    assert any_project.changed(outcome["a"]["saved"]) == ["pkg/a/a.txt"]


@pytest.mark.slow
def test_children_that_loop_stop_at_the_runs_budget(provider, project):
    budget = {"tokens": 20 * TOKENS}
    outcome = project.run(*callers(5, 10_000, retries=2), budget=budget, expect=1)
    assert list(outcome.states.values()) == ["failed"] * 4 + ["pending"]
    assert 20 <= len(provider.requests) <= 20 + 4
    assert "budget" in outcome["t0"]["reason"] and "budget" in outcome["t4"]["reason"]
    assert all(
        each["saved"] for each in outcome.json["tasks"] if each["requests"] and each["requests"]["total"]
    )


@pytest.mark.slow
def test_a_tasks_budget_stops_only_that_task(provider, any_project):
    outcome = any_project.run(
        task("a", f"{CLIENT} 10000", budget={"usd": 0.002}), task("b", f"{CLIENT} 5", EDIT_B), expect=1
    )
    assert outcome.states == {"a": "failed", "b": "landed"}
    assert 0.002 <= outcome["a"]["cost_usd"] < 0.003


@pytest.mark.slow
def test_time_held_by_the_gateway_is_not_the_childs(provider, any_project):
    provider.script = [error(429, "rate_limit_error", headers={"retry-after": 4})]
    assert any_project.run(task("a", CLIENT, EDIT_A, timeout="3s")).states == {"a": "landed"}


@pytest.mark.slow
def test_going_round_the_gateway_is_unmetered_and_not_free(provider, any_project):
    command = ["sh", "-c", f"ANTHROPIC_BASE_URL={provider.url} {CLIENT} && {EDIT_A}"]
    outcome = any_project.run(task("a", command=command))
    assert (outcome["a"]["tokens"], outcome["a"]["cost_usd"]) == (None, None)
    assert "unmetered" in outcome.text.lower()


def test_with_the_gateway_off_nothing_is_counted_and_no_budget_is_promised(provider, any_project):
    direct = task("a", f'test "$ANTHROPIC_BASE_URL" = {provider.url}')
    assert any_project.run(direct, gateway="off")["a"]["requests"] is None
    assert "budget" in any_project.run(direct, budget={"usd": 1}, flags=["--gateway", "off"], expect=2).text
