import contextlib

import pytest

from tests.gateway.provider import Provider
from tests.gateway.rig import Rig


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr("supervisor.gateway.exchange.FIRST_PAUSE", 0.001)
    with contextlib.ExitStack() as stack:

        def make(*script, then=None, tls=None, **options):
            made = Rig(stack.enter_context(Provider(*script, then=then, tls=tls)), **options)
            stack.callback(made.gateway.close)
            return made

        yield make
