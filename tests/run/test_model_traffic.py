"""Children that talk to a provider, through the run's gateway."""

import threading

import pytest

from tests.gateway.provider import CLIENT, TOKENS, Provider, answer, cut, error, stream
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, task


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
    provider.script = [answer(), refusal]
    tasks = task("a", EDIT_A, CLIENT), task("b", EDIT_B, CLIENT, retries=3), task("c", EDIT_C, CLIENT)
    outcome = any_project.run(*tasks, jobs=1, expect=1)
    assert outcome.states == {"a": "landed", "b": "pending", "c": "pending"}
    assert cause in outcome["b"]["reason"] and "--resume" in outcome.text and len(provider.requests) == 2
    assert outcome["b"]["saved"] and any_project.landed_tasks() == ["a"]
    any_project.run(flags=["--resume"])
    assert any_project.landed_tasks() == ["a", "b", "c"]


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
def test_a_provider_that_keeps_failing_parks_the_half_done_work(provider, any_project):
    provider.then = error(500)
    outcome = any_project.run(task("a", EDIT_A, f"{CLIENT} || true"), expect=1)
    assert outcome.states == {"a": "pending"} and "500" in outcome["a"]["reason"]
    assert any_project.changed(outcome["a"]["saved"]) == ["pkg/a/a.txt"] and any_project.changed() == []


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
