import http.client
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.provider import MODEL, TOKENS, answer, ask, cut, error, reset, send, stream
from tests.gateway.rig import until, url

START = {"type": "message_start", "message": {}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]


@pytest.mark.parametrize(
    ("api", "step"),
    [
        ("messages", error(429, headers={"retry-after-ms": 10})),
        ("messages", error(400, headers={"x-should-retry": "true"})),
        ("messages", reset),
        ("messages", stream({"type": "ping"}, OVERLOADED)),
        ("messages", lambda request: request.reply(502, b"<html>")),
        ("chat", stream({"error": {"type": "server_error"}})),
        ("gemini", stream({"error": {"code": 503, "status": "UNAVAILABLE"}})),
    ],
)
def test_what_can_succeed_is_retried_unseen(rig, api, step):
    rig = rig(step)
    got = rig.ask(api)
    assert (got.status, got.data.count(b"hello"), b"error" in got.data) == (200, 1, False)
    traffic = rig.lane.close()
    assert (traffic.requests, traffic.failure, traffic.tokens, traffic.unmetered) == (2, None, TOKENS, 0)
    assert [bool(record.error) for record in rig.records] == [True, False]


def unified(**values):
    return {
        f"anthropic-ratelimit-unified-{name.replace('_', '-').lstrip('-')}": it for name, it in values.items()
    }


IN_2100 = 4102444800


@pytest.mark.parametrize(
    ("api", "step", "words", "hopeless", "parks"),
    [
        ("messages", error(401), "credential was refused", True, False),
        ("messages", error(413), "too large", True, False),
        ("messages", error(400, message="prompt is too long"), "prompt is too long", False, False),
        ("gemini", error(400, details=[{"reason": "API_KEY_INVALID"}]), "credential", True, False),
        (
            "messages",
            error(429, message="Usage credits are required for long context"),
            "long context",
            False,
            False,
        ),
        (
            "chat",
            error(429, message="Request too large for gpt-4o", headers={"retry-after": 9}),
            "too large",
            False,
            False,
        ),
        ("messages", error(429, details={"error_code": "enforced_spend_limit_reached"}), "cap", True, True),
        (
            "messages",
            error(400, message="You have reached your specified API usage limits"),
            "cap",
            True,
            True,
        ),
        ("chat", error(429, "insufficient_quota"), "insufficient_quota", True, True),
        ("gemini", error(429, details=DAILY), "PerDay", True, True),
        ("messages", error(429, headers={"retry-after": 10800}), "asked to wait 3h", False, True),
        ("messages", error(429, headers={"retry-after": 1e300}), "asked to wait", False, True),
        (
            "messages",
            error(503, headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}),
            "wait",
            False,
            True,
        ),
        ("gemini", error(429, details=[{"retryDelay": "3600.2s"}]), "asked to wait 1h", False, True),
        (
            "messages",
            error(429, headers=unified(status="rejected", reset="soon")),
            "usage limit is used up",
            True,
            True,
        ),
        (
            "messages",
            error(429, headers=unified(_5h_status="allowed", _7d_status="rejected", _7d_reset=IN_2100)),
            "7d limit is used up",
            False,
            True,
        ),
    ],
)
def test_what_no_short_wait_cures_is_passed_on_at_once_and_unchanged(rig, api, step, words, hopeless, parks):
    rig = rig(step)
    got = rig.ask(api)
    assert (got.getheader("x-should-retry"), b"supervise" in got.data) == (None, False)
    assert (bool(rig.lane.setback), rig.lane.halt) == (parks, None)
    assert ask(url(rig.another(), api)).status == 200
    traffic = rig.lane.close()
    assert (traffic.requests, traffic.hopeless, traffic.held_seconds) == (1, hopeless, 0)
    assert words in (rig.lane.setback.reason if parks else traffic.failure)


def test_a_subscription_says_when_to_come_back_and_when_it_runs_low(rig):
    low = unified(status="allowed_warning", _5h_status="allowed_warning", overage_status="rejected")
    rig = rig(
        error(429, headers=low),
        lambda request: request.reply(200, {"type": "message"}, low),
        error(429, headers=unified(status="rejected", reset=IN_2100)),
    )
    assert [rig.ask(body={"model": MODEL}).status for _ in range(2)] == [200, 429]
    assert rig.lane.setback.until == pytest.approx(IN_2100, abs=5)
    assert rig.gateway.close() == ["the subscription's 5h limit is nearly used up"]


@pytest.mark.parametrize(
    "agent", ["claude-cli/2.1 (external)", "codex_exec/0.1", "GeminiCLI-tui/0.7", "opencode/1"]
)
@pytest.mark.parametrize("step", [error(503), error(529), stream(OVERLOADED), reset])
def test_an_agent_that_has_its_own_way_with_a_servers_error_gets_it(rig, agent, step):
    rig = rig(step)
    got = rig.ask(headers={"user-agent": agent})
    assert b"error" in got.data and len(rig.provider.requests) == 1
    assert rig.lane.setback and not rig.lane.setback.is_declared
    assert rig.ask(headers={"user-agent": agent}).status == 200
    assert (rig.lane.setback, rig.lane.close().failure) == (None, None)


def test_a_refusal_of_the_fast_service_is_the_childs_to_answer(rig):
    rig = rig(error(429, headers={"retry-after": 30}))
    assert [rig.ask(body={"model": MODEL} | more).status for more in ({"speed": "fast"}, {})] == [429, 200]


def refusing_big(request):
    return (error(429, message="Not on this plan") if request.json.get("big") else answer())(request)


def test_a_refusal_in_new_words_is_found_to_be_the_requests_own(rig):
    rig = rig(then=refusing_big)
    other = rig.another()
    with ThreadPoolExecutor(1) as pool:
        big = pool.submit(rig.ask, body={"model": MODEL, "big": True})
        while not big.done():
            assert ask(url(other)).status == 200
    assert (big.result().status, b"Not on this plan" in big.result().data) == (429, True)
    assert rig.lane.setback is None and rig.lane.close().requests <= 12


def test_the_childs_own_retry_is_not_held_again(rig, monkeypatch):
    monkeypatch.setattr("supervisor.gateway.pacing.patience._BRIEF", 0.1)
    rig = rig(then=error(429))
    assert rig.ask().status == 429
    tried = len(rig.provider.requests)
    assert (rig.ask().status, len(rig.provider.requests), rig.lane.halt) == (429, tried + 1, None)


@pytest.mark.parametrize("has_other_model", [False, True])
def test_a_child_at_a_cap_is_stopped_unless_it_takes_another_model(rig, monkeypatch, has_other_model):
    monkeypatch.setattr("supervisor.gateway.exchange.GRACE_SECONDS", 1)
    capped = error(429, headers={"retry-after": 10800})
    rig = rig(then=lambda request: (capped if request.json["model"] == MODEL else answer())(request))
    rig.ask(body={"model": "other"})
    later = rig.another()
    rig.ask()
    if has_other_model:
        rig.ask(body={"model": "other"})
    ask(url(later))
    until(lambda: later.halt)
    assert (rig.lane.halt and rig.lane.halt.kind) == (None if has_other_model else "parked")


def test_record_mode_retries_nothing_and_holds_nothing(rig):
    rig = rig(error(429, headers={"retry-after": 10800}), error(500), reset, mode="record")
    replies = [rig.ask() for _ in range(4)]
    assert [got.status for got in replies] == [429, 500, 502, 200]
    assert (replies[0].getheader("retry-after"), replies[0].getheader("x-should-retry")) == ("10800", None)
    traffic = rig.lane.close()
    assert (traffic.requests, traffic.rate_limited, traffic.held_seconds, rig.lane.halt) == (4, 1, 0, None)


@pytest.mark.parametrize("cleanly", [False, True])
def test_a_stream_cut_midway_is_cut_for_the_child(rig, cleanly):
    seen = threading.Event()
    rig = rig(stream(START) if cleanly else cut(seen.wait))
    response = send(url(rig.lane)).getresponse()
    assert b"message_start" in response.readline()
    seen.set()
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    traffic = rig.lane.close()
    assert (traffic.requests, traffic.hopeless) == (1, False)
    assert "cut its answer short" in traffic.failure


@pytest.mark.parametrize(
    ("api", "last"),
    [
        ("messages", OVERLOADED),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "x"}}}),
    ],
)
def test_a_later_error_inside_a_200_is_a_failure(rig, api, last):
    rig = rig(stream(START, last))
    assert rig.ask(api).data.count(b"data:") == 2
    ask(rig.lane.variables["ANTHROPIC_BASE_URL"] + "/v1/messages/count_tokens", {})
    assert "error inside a 200" in rig.lane.close().failure
    assert [record.status for record in rig.records] == [200, 200]


@pytest.mark.parametrize("refuses", [False, True])
def test_a_provider_that_is_down_is_tried_briefly_and_only_once(rig, refuses):
    rig = rig(then=error(500))
    if refuses:
        rig.provider.close()
    other = rig.another()
    assert [ask(url(lane)).status for lane in (rig.lane, other)] == [502 if refuses else 500] * 2
    assert (rig.lane.close().requests, other.close().requests, other.halt) == (8, 1, None)
    assert ("connection refused" if refuses else "answered 500") in other.setback.reason


def test_a_flaky_provider_parks_nobody(rig):
    dice = random.Random(1)
    # A burst's failures all come back before its first answer.
    burst = threading.Barrier(20, timeout=30)
    first = [lambda request: (burst.wait(), error(502)(request))] * 20
    rig = rig(*first, then=lambda request: (error(502) if dice.random() < 0.15 else answer())(request))
    with ThreadPoolExecutor(20) as pool:
        assert {got.status for got in pool.map(lambda _: rig.ask(), range(100))} == {200}
    assert rig.lane.halt is None


def test_no_request_is_held_past_the_limit(rig, monkeypatch):
    monkeypatch.setattr("supervisor.gateway.exchange.HOLD_SECONDS", 0.4)
    used_up = {"limit": 5, "remaining": 0, "reset": "60s"}
    headers = {f"x-ratelimit-{name}-requests": value for name, value in used_up.items()}
    rig = rig(error(429, headers=headers), error(429, message="Come back later"))
    assert b"Come back later" in rig.ask().data


@pytest.mark.parametrize(
    "echo",
    [
        "hunter",
        "sk-ab***yz",
        "'swordfish'",
        "merge the tuesday plan",
        "CANARY_7",
        "\x1b[2Jcanary",
        "unspeakable",
    ],
)
def test_an_error_that_echoes_the_request_is_scrubbed(rig, echo, capfd, caplog):
    rig = rig(error(400, "bad_request", f"Cannot accept {echo} here", code="hunter"))
    body = {"model": MODEL, "text": "merge the tuesday plan, CANARY_7 swordfish unspeakable"}
    rig.ask("chat", body, {"authorization": "Bearer hunter"})
    assert rig.lane.close().failure.endswith("answered 400 (bad_request: Cannot accept ... here)")
    assert "hunter" not in repr(rig.records)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_the_providers_own_words_are_kept(rig):
    words = f"Request too large for {MODEL} in organization org-Ab12 on tokens per min (TPM): Limit 30000."
    rig = rig(error(429, message=words))
    rig.ask(body={"model": MODEL, "system": "No file is too large in this organization."})
    assert rig.lane.close().failure.endswith(words.replace("org-Ab12", "...") + ")")


def test_only_refusals_that_show_a_limit_press_for_fewer_jobs(rig):
    used_up = {"limit": 100, "remaining": 0, "reset": "10ms"}
    headers = {f"x-ratelimit-{name}-requests": value for name, value in used_up.items()}
    rig = rig(error(429), answer(), error(429, headers=headers))
    assert [(rig.ask().status, rig.gateway.pressure().rate_limited) for _ in range(2)] == [(200, 0), (200, 1)]


def test_a_quota_that_comes_back_too_late_is_the_childs_to_know_of(rig):
    used_up = {"limit": 10, "remaining": 0, "reset": "1h0m0s"}
    rig = rig(then=error(429, headers={f"x-ratelimit-{name}-requests": it for name, it in used_up.items()}))
    assert (rig.ask().status, len(rig.provider.requests)) == (429, 1)


def test_a_long_wait_for_a_side_model_stops_no_child(rig, monkeypatch):
    monkeypatch.setattr("supervisor.gateway.exchange.GRACE_SECONDS", 0.01)
    rig = rig(answer(), then=error(429, headers={"retry-after": 10800}))
    later = rig.another()
    assert [rig.ask(body={"model": "main", "text": "work " * 99}).status, rig.ask().status] == [200, 429]
    ask(url(later))
    until(lambda: later.halt)
    assert rig.lane.halt is None
