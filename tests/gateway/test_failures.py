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


@pytest.mark.parametrize(
    ("api", "step", "words", "hopeless", "parked"),
    [
        ("messages", error(401), "credential was refused", True, False),
        ("messages", error(413), "too large", True, False),
        ("messages", error(400, message="prompt is too long"), "prompt is too long", False, False),
        ("messages", error(500, headers={"x-should-retry": "false"}), "500", False, False),
        ("gemini", error(400, details=[{"reason": "API_KEY_INVALID"}]), "credential", True, False),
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
        (
            "messages",
            error(503, headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}),
            "wait",
            False,
            True,
        ),
        ("gemini", error(429, details=[{"retryDelay": "3600.2s"}]), "asked to wait 1h", False, True),
    ],
)
def test_what_cannot_succeed_is_passed_on_at_once(rig, api, step, words, hopeless, parked):
    rig = rig(step)
    got = rig.ask(api)
    assert (got.getheader("x-should-retry"), b"supervise" in got.data) == ("false", False)
    traffic = rig.lane.close()
    assert (traffic.requests, traffic.hopeless, rig.halted.is_set()) == (1, hopeless, parked)
    assert words in (rig.lane.halt.reason if parked else traffic.failure)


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
def test_a_provider_that_is_down_parks_everyone(rig, refuses):
    rig = rig(then=error(500))
    if refuses:
        rig.provider.close()
    assert rig.ask().status == 503
    other = rig.another()
    assert ask(url(other)).status == 503
    assert (rig.lane.close().requests, other.close().requests) == (8, 0)
    assert other.halt == rig.lane.halt
    assert other.halt.kind == "parked"
    assert ("connection refused" if refuses else "answered 500") in other.halt.reason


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
    rig = rig(then=error(429))
    assert rig.ask().getheader("x-should-retry") == "false"
    assert rig.lane.halt.kind == "parked"


def test_a_long_wait_releases_requests_that_are_already_held(rig):
    go = threading.Event()
    late = error(429, headers={"retry-after": 10800})
    rig = rig(lambda request: (go.wait(), late(request)), error(429, headers={"retry-after": 100}))
    first = send(url(rig.another()))
    until(lambda: rig.provider.requests)
    held = send(url(rig.lane))
    until(lambda: rig.gateway.pressure().held)
    go.set()
    assert (first.getresponse().status, held.getresponse().status) == (429, 503)
    assert "asked to wait" in rig.lane.halt.reason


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
    assert rig.lane.close().failure.endswith("answered 400 (bad_request: Cannot accept ...)")
    assert "hunter" not in repr(rig.records)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
