"""The main job, with each real package manager."""

import pytest

from tests.harness import in_turns
from tests.toolchains.checkout import WORKSPACES
from tests.toolchains.samples import SAMPLES, do_the_main_job


@pytest.mark.parametrize(("manager", "isolation"), in_turns(SAMPLES, WORKSPACES, turn=0))
def test_on_a_ci_machine(checkout, manager, isolation):
    sample = SAMPLES[manager](checkout)
    checkout.env["CI"] = "true"
    do_the_main_job(checkout, isolation, sample)


@pytest.mark.parametrize(("manager", "isolation"), in_turns(SAMPLES, WORKSPACES, turn=1))
def test_as_an_ordinary_user(checkout, manager, isolation):
    checkout.drop_privileges()
    do_the_main_job(checkout, isolation, SAMPLES[manager](checkout))
