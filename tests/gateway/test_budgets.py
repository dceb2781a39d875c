from concurrent.futures import ThreadPoolExecutor

import pytest

from supervisor.config.spec import BudgetSpec
from supervisor.journal.records import TrafficRecord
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
