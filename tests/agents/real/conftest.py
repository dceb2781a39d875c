import pytest

from tests.agents.real.sealing import scripted_model


@pytest.fixture
def model(sandbox):
    with scripted_model(sandbox) as server:
        yield server
