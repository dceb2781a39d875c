import pytest

from tests.harness import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    """A sealed environment with an empty repository."""
    box = Sandbox(tmp_path)
    yield box
    box.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left to `make test-slow`, so that `make test` stays short")
