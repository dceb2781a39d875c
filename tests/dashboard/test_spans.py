"""The timeline's bars and the chart's, from records."""

from supervisor.dashboard.overview import traffic
from supervisor.dashboard.spans import spans
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.records import AttemptRecord, Hold, ScopeRecord, TaskRecord


def record(state, holds=(), **times):
    attempt = AttemptRecord(1, "base", queued=1, admitted=2, started=3, **times)
    return TaskRecord("t", 0, "", ScopeRecord(), state, attempts=[attempt], holds=list(holds))


def request(time, waited=0.0, status=200):
    return RequestRecord("t", 1, time, waited, 0.5, status, "anthropic")


def test_a_child_runs_until_now_or_until_its_run_was_killed():
    before = [("queued", 1, 2), ("workspace", 2, 3)]
    assert spans(record("running"), {}, None) == [*before, ("running", 3, None)]
    assert spans(record("cancelled"), {}, 9) == [*before, ("running", 3, 9)]


def test_waits_at_the_gateway_and_after_a_429_are_joined():
    made = [request(4, waited=0.001), request(6, waited=1, status=429), request(8), request(12, waited=2)]
    found = spans(record("running"), {("t", 1): made}, None)
    assert [span[1:] for span in found if span.kind == "limited"] == [(5, 8), (10, 12)]


def test_a_review_does_not_count_as_checking():
    waiting = record("held", [Hold("result", "tree", 1, 6)], ended=5)
    assert spans(waiting, {}, 7)[3:] == [("checking", 5, 6), ("review", 6, None)]
    landed = record("landed", [Hold("result", "tree", 1, 6, until=100)], ended=5, settled=103)
    assert spans(landed, {}, 104)[3:] == [("checking", 5, 6), ("checking", 100, 103), ("review", 6, 100)]


def test_the_chart_counts_every_request_in_few_bars():
    assert traffic([], 0) is None
    for extent in (0, 59.9, 60, 4000, 1e6):
        chart = traffic([request(0), request(extent, status=429)], 0)
        assert len(chart["bars"]) <= 60 and sum(bar["requests"] for bar in chart["bars"]) == 2
        assert chart["bars"][-1]["rate_limited"] == 1
