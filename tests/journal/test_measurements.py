"""What `report` makes of the records."""

import pytest

from supervisor.cli.render.report_text import measurements
from supervisor.cli.render.traffic_text import summary
from supervisor.journal.measurements import JobsRecord, TrafficRecord
from supervisor.reports.documents import run_document
from tests.journal.made_up import T0, attempt, load, request, run, task, text


def test_time_and_usage_are_summed_over_attempts():
    first = attempt(2, 10, admitted=T0 + 1, traffic=TrafficRecord(3, 1, 100, 0.25, 0, 0, 4.0, 5.0))
    traffic = TrafficRecord(2, 0, 50, 0.5, request_seconds=1.0)
    second = attempt(15, 5, 2, queued=T0 + 12, settled=T0 + 27, traffic=traffic)
    snapshot = run([task("a", first, second, is_agent=True)])
    [a] = run_document(snapshot)["tasks"]
    assert (a["requests"], a["tokens"], a["cost_usd"]) == ({"total": 5, "rate_limited": 1}, 150, 0.75)
    assert a["seconds"] == {
        "queued": 4,
        "workspace": 1,
        "held": 5,
        "requests": 5,
        "elsewhere": 5,
        "landing": 7,
        "review": None,
    }
    assert text(summary(snapshot)).splitlines() == [
        "5 model requests, 1 got 429; 150 tokens; $0.75 (estimated).",
        "  Tokens as counted by the gateway; cost from list prices.",
    ]


def test_a_hold_during_another_request_is_not_counted_twice():
    traffic = TrafficRecord(2, request_seconds=8.0, held_seconds=7.0)
    split = run([task("a", attempt(0, 10, traffic=traffic))]).splits["a"]
    assert (split.held, split.requests, split.elsewhere) == (2, 8, 0)


def test_an_agent_without_requests_is_unmetered_and_makes_the_sums_partial():
    metered = task("a", attempt(traffic=TrafficRecord(1, 0, 10, 0.001)), is_agent=True)
    around = task("b", attempt(traffic=TrafficRecord()), is_agent=True)
    snapshot = run([metered, around, task("c", state="skipped", is_agent=True)])
    document = run_document(snapshot)
    _, b, c = document["tasks"]
    assert (b["requests"], b["tokens"], b["cost_usd"], b["seconds"]["requests"]) == (None,) * 4
    assert b["unmetered"] and not c["unmetered"] and document["cost_partial"]
    said = text(summary(snapshot))
    assert "at least 10 tokens; $0.0010 (estimated, and partial)" in said and "Unmetered: b (" in said


def test_an_unknown_price_is_not_zero():
    snapshot = run([task("a", attempt(traffic=TrafficRecord(2, 0, 10, None, unpriced=2)))])
    assert run_document(snapshot)["cost_usd"] is None and "10 tokens; cost unknown" in text(summary(snapshot))


def test_a_killed_attempt_keeps_its_requests():
    requests = [
        request("a", 0, 429),
        request("a", 3, waited=2, duration=4, input_tokens=5, output_tokens=2, cost_usd=0.1),
        request("a", 5, duration=3),
    ]
    killed = task("a", attempt(ended=None, settled=None, state=None), state="cancelled", is_agent=True)
    [a] = run_document(run([killed], state="interrupted", requests=requests))["tasks"]
    assert (a["requests"], a["tokens"], a["tokens_partial"]) == ({"total": 3, "rate_limited": 1}, 7, True)
    assert [a["seconds"][key] for key in ("held", "requests", "elsewhere")] == [2, 6, None]


@pytest.mark.parametrize("span", [0.5, 11.9, 12, 700, 43_200, 1e6])
def test_intervals_are_few_and_hold_every_request(span):
    requests = [request("a", 3 + span * n / 99, 429 if n < 10 else 200) for n in range(100)]
    intervals = run([], requests=requests).intervals
    assert len(intervals) <= 12 and sum(i.rate_limited for i in intervals) == 10
    for i in intervals:
        assert i.requests == sum(i.start <= r.time < i.start + i.seconds for r in requests)
    assert sum(i.requests for i in intervals) == 100


def test_a_run_without_traffic_says_nothing_of_it():
    tasks = [task("a", attempt(0, traffic=TrafficRecord())), task("b", attempt(10, traffic=TrafficRecord()))]
    snapshot = run(tasks, loads=[load(processes=9), load(rss=2**30)])
    said = text(measurements(snapshot))
    assert not list(summary(snapshot)) and "request" not in said and "held" not in said
    assert "Peak: 1 agent at once, 9 processes, 1.0 GiB of memory." in said


def test_a_thousand_tasks_fit_on_a_page():
    tasks = [task(f"t{n}", attempt(0, n + 1, traffic=TrafficRecord(1, 0, 10, 0.01))) for n in range(1000)]
    decisions = [JobsRecord(T0 + n, 40 - n, f"reason {n}") for n in range(30)]
    snapshot = run(tasks, None, requests=[request(f"t{n}", n) for n in range(1000)], decisions=decisions)
    said = text(measurements(snapshot))
    assert len(said.splitlines()) < 55 and max(map(len, said.splitlines())) <= 110
    assert "t999 " in said and "t0 " not in said and "all 1,000" in said and "$10.00" in said
    assert "went up to 40, and ended at 11" in said and "reason 29" in said
    assert len(run_document(snapshot)["jobs_decisions"]) == 30
