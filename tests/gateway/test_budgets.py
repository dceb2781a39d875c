from concurrent.futures import ThreadPoolExecutor

import pytest

from supervisor.config.spec import BudgetSpec
from supervisor.journal.measurements import TrafficRecord
from tests.gateway.provider import TOKENS, ask, stream
from tests.gateway.rig import url


def loop(lane, body=None):
    """How many requests were answered before one was refused."""
    return next(n for n in range(50) if ask(url(lane), body).status == 402)


@pytest.mark.parametrize("mode", ["pace", "record"])
@pytest.mark.parametrize(
    ("budget", "words"),
    [(BudgetSpec(tokens=400), "400 tokens"), (BudgetSpec(usd=0.002), "$0.002 (estimated)")],
)
def test_a_tasks_budget_stops_its_child_alone(rig, budget, words, mode):
    rig = rig(budget=budget, mode=mode)
    assert loop(rig.lane) == len(rig.provider.requests) == 3
    assert rig.halted.wait(20)
    assert rig.lane.halt == ("budget", f"the task spent its budget of {words}")
    assert (ask(url(rig.another())).status, rig.gateway.exhausted) == (200, None)


def test_the_runs_budget_stops_all_within_the_requests_in_flight(rig):
    rig = rig(run_budget=BudgetSpec(tokens=10 * TOKENS))
    with ThreadPoolExecutor(4) as pool:
        assert 10 <= sum(pool.map(loop, map(rig.another, "bcde"))) <= 13
    assert rig.gateway.exhausted == "the run spent its budget of 1,500 tokens"
    assert rig.lane.halt is None


def test_earlier_spending_counts(rig):
    spent = [TrafficRecord(tokens=200), TrafficRecord()]
    rig = rig(run_budget=BudgetSpec(tokens=600), spent=spent)
    assert loop(rig.another(budget=BudgetSpec(tokens=300), spent=spent)) == 1
    assert loop(rig.lane) == 2


@pytest.mark.parametrize(("tokens", "answered", "words"), [(None, 1, "use a token budget"), (300, 2, "300")])
def test_an_unknown_model_is_not_free(rig, tokens, answered, words):
    rig = rig(run_budget=BudgetSpec(usd=5, tokens=tokens))
    assert loop(rig.lane, {"model": "home-made"}) == answered
    assert words in rig.lane.halt.reason
    traffic = rig.lane.close()
    assert (traffic.cost_usd, traffic.unpriced) == (None, answered)


def test_answers_without_usage_cannot_outrun_a_budget(rig):
    rig = rig(then=stream({"type": "message_stop"}), budget=BudgetSpec(tokens=1000))
    assert loop(rig.lane) == 1
    assert "reports no usage" in rig.lane.halt.reason


@pytest.fixture
def first_charge_fails(monkeypatch):
    """Later requests succeed, which must not hide the error."""
    errors = [ArithmeticError("bad price list")]

    def estimate(request):
        if errors:
            raise errors.pop()
        return 0.001

    monkeypatch.setattr("supervisor.gateway.prices.estimate", estimate)


@pytest.mark.parametrize("limit", [BudgetSpec(tokens=10**6), BudgetSpec(usd=100)])
def test_a_budget_that_could_not_be_charged_allows_no_more(rig, first_charge_fails, limit):
    rig = rig(run_budget=limit)
    assert loop(rig.lane) == 1 and loop(rig.another()) == 0
    assert rig.halted.wait(20)
    assert rig.lane.halt.reason == rig.gateway.exhausted
    assert "cannot be kept" in rig.gateway.exhausted and "bad price list" in rig.gateway.exhausted


def test_a_failed_charge_spares_those_under_other_budgets(rig, first_charge_fails):
    rig = rig(budget=BudgetSpec(tokens=10**6))
    assert loop(rig.lane) == 1
    assert (ask(url(rig.another())).status, rig.gateway.exhausted) == (200, None)


def test_without_a_budget_a_failed_charge_is_unmetered_and_told(rig, first_charge_fails):
    rig = rig()
    assert [rig.ask().status, rig.ask().status] == [200, 200]
    traffic = rig.lane.close()
    assert (traffic.tokens, traffic.unmetered, len(rig.records)) == (TOKENS, 1, 2)
    (warning,) = rig.gateway.close()
    assert warning.startswith("1 model request could not be charged") and "bad price list" in warning


def test_a_failing_journal_is_told_and_the_budget_still_counts(rig):
    def record(request):
        raise OSError("disk full")

    rig = rig(budget=BudgetSpec(tokens=2 * TOKENS), record=record)
    assert loop(rig.lane) == 2
    assert rig.gateway.close() == [
        "2 model requests could not be written to the journal (OSError: disk full)"
    ]
