"""A seeded few of the model's examples. `make test-machine` has 10,000."""

import os

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.machine.model import Life
from tests.machine.talking import TalkingLife

SEEDS = 4
EXAMPLES = int(os.environ.get("MACHINE_EXAMPLES", 100))


@pytest.mark.parametrize("number", range(SEEDS))
@pytest.mark.parametrize("life", [Life, TalkingLife])
def test_what_must_hold_does_in_any_order(life, number):
    limits = settings(
        max_examples=EXAMPLES // SEEDS,
        stateful_step_count=30,
        deadline=None,
        phases=[
            Phase.generate
        ],  # a smaller number is no simpler a choice, so shrinking takes minutes in vain
        report_multiple_bugs=False,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: life()), settings=limits)
