"""Whatever finishes without the gateway finishes with it, and whatever fails at once still does."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.real.differential import BEHAVIOURS, PAIRS, play

#: The tries that it takes the gateway to find that a refusal in words that it does not know is for good.
MOST_TRIES = 12


@pytest.mark.parametrize(
    ("name", "program"),
    [pytest.param(*pair, marks=[pytest.mark.exhaustive] * (place % 2)) for place, pair in enumerate(PAIRS)],
)
def test_the_gateway_is_no_worse_than_none(tmp_path, name, program):
    with ThreadPoolExecutor(2) as pool:
        off, pace = pool.map(lambda mode: play(tmp_path / mode, name, program, mode), ("off", "pace"))
    if not (words := BEHAVIOURS[name].words):
        assert (off.task["state"], pace.task["state"]) == ("landed", "landed"), pace.task["reason"]
        assert (pace.task["attempts"], pace.models[-1]) == (1, off.models[-1])
        return
    assert off.task["state"] == "failed" and pace.task["state"] in ("failed", "pending")
    assert words.rstrip(".") in pace.task["reason"]
    assert len(pace.models) <= (MOST_TRIES if "new words" in name else len(off.models))
