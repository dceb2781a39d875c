"""The main job, with each real package manager."""

import pytest

from tests.toolchains.samples import SAMPLES, do_the_main_job


@pytest.mark.parametrize("manager", SAMPLES)
def test_on_a_ci_machine(checkout, manager, isolation):
    sample = SAMPLES[manager](checkout)
    checkout.env["CI"] = "true"
    do_the_main_job(checkout, isolation, sample)


@pytest.mark.parametrize("manager", SAMPLES)
def test_as_an_ordinary_user(checkout, manager, isolation):
    checkout.drop_privileges()
    do_the_main_job(checkout, isolation, SAMPLES[manager](checkout))
