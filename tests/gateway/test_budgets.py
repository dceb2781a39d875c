from concurrent.futures import ThreadPoolExecutor

import pytest

from supervisor.config.spec import BudgetSpec, PriceSpec
from supervisor.gateway.accounts import Halt
from supervisor.gateway.prices import Cost, Prices
from supervisor.journal.measurements import ModelUsage, TokenCounts, TrafficRecord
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
    assert rig.lane.halt == Halt("budget", f"the task spent its budget of {words}")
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

    def cost(*_):
        if errors:
            raise errors.pop()
        return Cost(0.001, "list")

    monkeypatch.setattr("supervisor.gateway.prices.Prices.cost", cost)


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


HOME_MADE = {"model": "home-made"}
#: One answer's tokens, and what they cost at the stand-in price.
ANSWER, ASSUMED = TokenCounts(100, 20, 0, 30), 0.00252


def test_the_users_price_serves_a_budget_and_outranks_the_list(rig):
    rig = rig(budget=BudgetSpec(usd=0.5), prices={"*": PriceSpec(1000, 2000, cache_read=0)})
    assert (rig.ask().status, loop(rig.lane, HOME_MADE)) == (200, 3)
    traffic = rig.lane.close()
    assert (traffic.cost_usd, traffic.cost_from) == (pytest.approx(4 * 0.16), ("prices",))


@pytest.mark.parametrize(
    ("model", "usd"), [("a-1", 1), ("vendor/a-1", 1), ("a-1[1m]", 1), ("a-2", 2), ("b", 3), ("[x]", 4)]
)
def test_the_most_exact_price_counts(model, usd):
    prices = Prices({key: PriceSpec(n, 0) for n, key in enumerate(["a-1", "a-**", "*", "[x]"], 1)})
    assert prices.cost(model, TokenCounts(10**6)) == (usd, "prices")


def test_a_preset_with_no_known_price_is_held_to_an_assumed_one(rig):
    rig = rig(run_budget=BudgetSpec(usd=2.5 * ASSUMED), tells_usage=True)
    assert loop(rig.lane, HOME_MADE) == 3
    traffic = rig.lane.close()
    assert (traffic.cost_usd, traffic.assumed_usd) == (None, pytest.approx(3 * ASSUMED))
    assert not rig.lane.was_stopped_too_soon
    assert "may have spent" in rig.gateway.exhausted and "'prices'" in rig.gateway.exhausted
    assert loop(rig.another(budget=BudgetSpec(usd=ASSUMED), spent=[traffic])) == 0


def test_the_agents_own_cost_corrects_the_assumed_one_and_is_learnt(rig):
    rig = rig(run_budget=BudgetSpec(usd=2.6 * ASSUMED), tells_usage=True)
    assert loop(rig.lane, HOME_MADE) == 3
    rig.lane.tell({"home-made": ModelUsage(TokenCounts().plus(ANSWER, 3), 0.75 * ASSUMED)})
    traffic = rig.lane.close()
    assert (traffic.cost_usd, traffic.cost_from, traffic.tokens_from) == (
        0.75 * ASSUMED,
        ("agent",),
        "gateway",
    )
    assert rig.lane.was_stopped_too_soon and rig.gateway.exhausted is None
    assert loop(rig.another(tells_usage=True), HOME_MADE) == 8


def test_what_an_agent_tells_counts_only_where_the_gateway_saw_nothing(rig):
    rig = rig(run_budget=BudgetSpec(tokens=3 * TOKENS), tells_usage=True)
    rig.ask()
    rig.lane.tell({"claude-sonnet-4-5": ModelUsage(ANSWER, 9.0)})
    seen = rig.lane.close()
    assert (seen.tokens, seen.tokens_from, seen.cost_from) == (TOKENS, "gateway", ("list",))
    other = rig.another(tells_usage=True)
    for answers, halt in ((1, None), (2, "budget")):
        other.tell({"claude-sonnet-4-5": ModelUsage(TokenCounts().plus(ANSWER, answers))})
        assert (other.halt and other.halt.kind) == halt
    told = other.close()
    assert (told.tokens, told.tokens_from) == (2 * TOKENS, "agent")
    assert told.cost_usd == pytest.approx(2 * seen.cost_usd)


def test_a_side_request_through_the_gateway_does_not_hide_the_agents_own_count(rig):
    rig = rig(budget=BudgetSpec(tokens=5 * TOKENS), tells_usage=True)
    rig.ask()
    rig.lane.tell({"claude-sonnet-4-5": ModelUsage(TokenCounts().plus(ANSWER, 5))})
    assert (rig.lane.halt.kind, rig.lane.close().tokens_from) == ("budget", "agent")


@pytest.mark.parametrize(("prices", "is_spent"), [(None, True), ({"home-made": PriceSpec(0, 0)}, False)])
def test_a_price_that_is_given_later_replaces_the_assumed_one(rig, prices, is_spent):
    spent = TrafficRecord(unpriced_tokens={"home-made": ANSWER}, assumed_usd=2.0)
    assert bool(rig(run_budget=BudgetSpec(usd=1), spent=[spent], prices=prices).gateway.exhausted) == is_spent


def test_an_agents_figure_for_a_part_does_not_replace_the_gateways_sum(rig):
    rig = rig(tells_usage=True, prices={"claude-*": PriceSpec(0, 10**5)})
    rig.ask()
    rig.ask(body=HOME_MADE)
    rig.lane.tell({"home-made": ModelUsage(ANSWER, 1.0)})
    traffic = rig.lane.close()
    assert (traffic.cost_usd, traffic.unpriced) == (3.0, 1)
