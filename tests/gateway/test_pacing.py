"""The governor against many kinds of limit, in simulated time, and the asyncio shell around it."""

import asyncio

import pytest

from supervisor.gateway.pacing import Pacer, Request
from supervisor.gateway.pacing.headers import Reading, read_limits
from tests.gateway.limiters import KINDS, Bucket
from tests.gateway.pacing_world import World

LIMITS = [(8, 1, 0.3), (30, 1, 0.1), (20, 10, 1), (50, 60, 3)]


def speed(limiter, **given):
    """The share of the best possible speed, and of requests refused."""
    ours = World(limiter(), **given).run()
    assert sorted(ours.given_up) == list(range(-ours.incurable, 0))
    if "at_once" in given:
        return len(ours.passed) * ours.reply / ours.at_once / ours.now, ours.refused_share
    return World(
        limiter(), governed=False, **given | {"headers": False}
    ).run().now / ours.now, ours.refused_share


def test_nothing_is_held_without_a_sign_of_a_limit():
    assert World(children=100).run().held == 0
    assert World(Bucket(4000, 60), headers=True).run().held == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("limit", "window", "reply"), LIMITS)
@pytest.mark.parametrize(("headers", "most_refused"), [(False, 0.16), (True, 0.04)])
def test_a_rate_is_learnt(kind, limit, window, reply, headers, most_refused):
    used, refused = speed(lambda: KINDS[kind](limit, window), reply=reply, headers=headers, turns=30)
    assert used > (0.95 if kind == "bucket" else 0.75)
    assert refused < most_refused


@pytest.mark.parametrize("charged", [0.1, 1.2])
def test_tokens_are_paced_by_what_the_provider_charges(charged):
    used, refused = speed(lambda: Bucket(int(50_000 * charged), 60), headers=True, charged=charged, reply=3)
    assert used > 0.9
    assert refused < 0.04


@pytest.mark.parametrize("at_once", [1, 2, 5])
@pytest.mark.parametrize("reply", [0.3, 10])
def test_a_limit_on_open_requests_is_learnt(at_once, reply):
    used, refused = speed(lambda: None, at_once=at_once, reply=reply)
    assert used > 0.85
    assert refused < 0.1


@pytest.mark.parametrize("headers", [False, True])
@pytest.mark.parametrize(("before", "after"), [(4, 20), (20, 4)])
def test_a_changed_rate_is_followed(before, after, headers):
    world = World(Bucket(before, 1), headers=headers, turns=150)
    world.after(20, setattr, world.limiter, "limit", after)
    assert sum(60 < at < 80 for at in world.run().passed) > 0.9 * 20 * after
    assert world.refused_share < 0.15


@pytest.mark.parametrize(("before", "after"), [(2, 8), (8, 2)])
def test_a_changed_limit_on_open_requests_is_followed(before, after):
    world = World(at_once=before, reply=1, turns=100)
    world.after(20, setattr, world, "at_once", after)
    assert sum(80 < at < 140 for at in world.run().passed) > 0.8 * 60 * after
    assert world.refused_share < 0.15


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("retry_after", [False, True])
@pytest.mark.parametrize(("children", "reply"), [(1, 0.3), (4, 3), (12, 0.3), (50, 0.3)])
def test_refusals_by_chance_are_not_taken_for_a_limit(children, reply, retry_after, seed):
    world = {"children": children, "reply": reply, "retry_after": retry_after, "seed": seed}
    assert speed(lambda: None, by_chance=0.15, turns=40, **world)[0] > 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_a_limit_is_found_among_refusals_by_chance(kind):
    used, refused = speed(lambda: KINDS[kind](8, 1), by_chance=0.15, turns=30)
    assert used > 0.7 and refused < 0.4


@pytest.mark.parametrize("children", [3, 12])
def test_an_outage_that_is_over_leaves_no_limit_behind(children):
    assert speed(lambda: None, outage=(1, 13), children=children, turns=40)[0] > 1 / 1.2


@pytest.mark.parametrize("incurable", [1, 3])
@pytest.mark.parametrize(
    "world", [{}, {"retry_after": True}, {"children": 3, "reply": 3, "works": 2}, {"incurable_at": 3}]
)
def test_requests_that_are_always_refused_are_given_up_and_slow_nobody(incurable, world):
    ours, alone = (World(incurable=number, turns=40, **world).run() for number in (incurable, 0))
    assert sorted(ours.given_up) == list(range(-incurable, 0)) and max(ours.given_up.values()) < 15
    assert max(ours.passed) < 1.1 * max(alone.passed)


@pytest.mark.parametrize("incurable", [2, 3, 5])
@pytest.mark.parametrize("wait", [1, 10])
def test_the_waits_that_incurable_requests_are_told_do_not_hold_a_lone_healthy_child(incurable, wait):
    world = {"children": 1, "reply": 0.01, "works": 1, "turns": 30, "retry_after": True, "told_wait": wait}
    ours, alone = (World(incurable=number, **world).run() for number in (incurable, 0))
    assert len(ours.given_up) == incurable and max(ours.given_up.values()) < 25
    assert max(ours.passed) < 1.2 * max(alone.passed)


def test_a_lone_childs_many_answers_do_not_keep_a_refusal_from_it():
    assert World(children=1, turns=100, outage=(20, 1000)).run().given_up[0] < 23


def test_a_refusal_that_our_own_pace_cannot_explain_is_soon_given_up():
    assert max(World(children=0, incurable=5).run().given_up.values()) < 3


def openai(limit="60", remaining="59", reset="1s"):
    values = {"limit": limit, "remaining": remaining, "reset": reset}
    return {f"x-ratelimit-{name}-tokens": value for name, value in values.items()}


def test_both_header_formats_are_read():
    assert read_limits(openai(reset="6m0.5s"), 0) == [Reading("x-tokens", 60, 59, 360.5)]
    values = {"limit": "50", "remaining": "3", "reset": "1970-01-01T00:01:00Z"}
    headers = {f"anthropic-ratelimit-requests-{name}": value for name, value in values.items()}
    assert read_limits(headers, 20) == [Reading("requests", 50, 3, 40)]
    skewed = read_limits(headers | {"date": "Thu, 01 Jan 1970 00:00:50 GMT"}, 20)
    assert skewed == [Reading("requests", 50, 3, 10)]


@pytest.mark.parametrize("field", ["limit", "remaining", "reset"])
@pytest.mark.parametrize("value", ["-1", "nan", "inf", "", "Tomorrow"])
def test_nonsense_in_headers_is_ignored(field, value):
    assert read_limits(openai(**{field: value}), 0) == []


def test_lanes_take_turns_and_a_cancelled_request_frees_its_place():
    async def scene():
        pacer, order = Pacer(), []
        first = await pacer.acquire(Request("x", 1))
        for ticket in (pacer.admit(Request("x", 1)) for _ in range(5)):
            ticket.answered(429, {})
            ticket.finished(None)

        async def ask(lane):
            ticket = await pacer.acquire(Request(lane, 1))
            order.append(lane)
            ticket.finished(1)

        asks = [asyncio.create_task(ask(lane)) for lane in "yzaaabc"]
        await asyncio.sleep(0)
        assert pacer.waiting == 7
        asks[1].cancel()
        await asyncio.sleep(0)
        assert pacer.waiting == 6
        first.finished(1)
        # This one has its ticket, but has not woken yet.
        asks[0].cancel()
        await asyncio.wait_for(asyncio.gather(*asks[2:]), 60)
        return "".join(order)

    assert asyncio.run(scene()) == "abcaa"


@pytest.mark.parametrize(("refusals", "is_held"), [(1, False), (5, True)])
def test_an_ordered_wait_holds_every_lane_once_it_is_shown_to_be_everybodys(refusals, is_held):
    async def scene():
        pacer = Pacer()
        for ticket in [await pacer.acquire(Request(lane, 1)) for lane in range(refusals)]:
            ticket.answered(429, {}, retry_after=60)
        other = asyncio.create_task(pacer.acquire(Request("b", 1)))
        await asyncio.sleep(0)
        assert other.done() != is_held

    asyncio.run(scene())
