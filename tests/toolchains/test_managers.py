"""The main job, with each real package manager."""

import pytest

from tests.toolchains.checkout import WORKSPACES
from tests.toolchains.samples import SAMPLES, do_the_main_job


def cases(turn):
    """CI takes one workspace for each manager, in turns, so that the two tests together cover both."""
    return [
        pytest.param(manager, isolation, marks=[pytest.mark.exhaustive] if (row + column) % 2 != turn else [])
        for row, manager in enumerate(SAMPLES)
        for column, isolation in enumerate(WORKSPACES)
    ]


@pytest.mark.parametrize(("manager", "isolation"), cases(turn=0))
def test_on_a_ci_machine(checkout, manager, isolation):
    sample = SAMPLES[manager](checkout)
    checkout.env["CI"] = "true"
    do_the_main_job(checkout, isolation, sample)


@pytest.mark.parametrize(("manager", "isolation"), cases(turn=1))
def test_as_an_ordinary_user(checkout, manager, isolation):
    checkout.drop_privileges()
    do_the_main_job(checkout, isolation, SAMPLES[manager](checkout))
