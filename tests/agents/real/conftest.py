import os

import pytest

from tests.agents.install import BIN
from tests.agents.model import anthropic
from tests.agents.model.server import ModelServer
from tests.agents.network import Network


@pytest.fixture
def model(sandbox):
    """The scripted model. From here on, the sandbox's commands find the pinned agents and no other host."""
    # Without this, PATH could supply the developer's own copy.
    assert (BIN / "claude").exists(), "the agents are not installed; run `make test-agents`"
    network = Network()
    server = ModelServer(network.listener, [anthropic])
    (sandbox.folder / "tmp").mkdir()
    sandbox.prefix = network.prefix
    sandbox.env |= {
        "PATH": os.pathsep.join([str(BIN), sandbox.env["PATH"]]),
        "TMPDIR": str(sandbox.folder / "tmp"),
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    yield server
    server.close()
    network.close()
    assert not server.crashes, server.crashes[0]
